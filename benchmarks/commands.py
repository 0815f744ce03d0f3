"""How long the everyday commands take from start to end, beside `python -c "import redis"`.

python benchmarks/commands.py [--quick]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import stock
from rig import slabtrace_line

SLABTRACE = Path(sys.executable).with_name("slabtrace")


def seconds(command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(folder, turns):
    spectrum, photo = folder / "reading.csv", folder / "photo.jpg"
    rows = [stock.GRID, stock.spectra_examples()[0].sample.reflectance]
    np.savetxt(spectrum, rows, fmt="%g", delimiter=",")
    photo.write_bytes(stock.photos()[0][0])
    with slabtrace_line(folder / "plant") as rig:
        ours = [SLABTRACE, "--plant", rig.plant.folder]
        commands = {
            "import redis": [sys.executable, "-c", "import redis"],
            "--help": [SLABTRACE, "--help"],
            "show": [*ours, "show", "last"],
            "send, a spectrum": [*ours, "send", spectrum, "--slab", "A"],
            "send, a photo": [*ours, "send", photo, "--slab", "B"],
        }
        times = np.median([[*map(seconds, commands.values())] for _ in range(turns)], axis=0)
    for name, time_s in zip(commands, times, strict=True):
        print(f"{name:18} {time_s * 1000:5.0f} ms, {time_s / times[0]:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used")
    parser.add_argument("--quick", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), 3 if parser.parse_args().quick else 11)
