"""How close the simulator's invented spectra come to measured ones.

    python benchmarks/simulator_spectra.py --data DIR

DIR/spectra holds minerals.csv (USGS splib07a, Kokaly et al. 2017) and building.csv (KLUM, Ilehag
et al. 2019). The measured minerals are mostly powders, which are brighter than polished stone, so
shapes are compared: each curve is divided by its mean.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from slabtrace_edge.simulator import minerals
from slabtrace_edge.simulator.instruments import spectrum
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import RECIPES

COUNTERPARTS = {
    "QUARTZ": ("Quartz",),
    "PLAGIOCLASE": ("Albite", "Oligoclase"),
    "MICROCLINE": ("Microcline",),
    "PINK_PERTHITE": ("Perthite",),
    "RED_PERTHITE": ("Perthite", "Hematite"),
    "LABRADORITE": ("Labradorite",),
    "BIOTITE": ("Biotite", "Annite"),
    "HORNBLENDE": ("Hornblende",),
    "CHLORITE": ("Chlorite", "Clinochlore"),
    "GARNET": ("Almandine",),
}


def measured(path: Path, labels: tuple[str, ...]) -> np.ndarray:
    with path.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["label"].capitalize() in labels]
    return np.array([[float(row[f"{nm:.0f}"]) for nm in minerals.WAVELENGTHS_NM] for row in rows])


def nearest_shape(curve: np.ndarray, among: np.ndarray) -> float:
    """The RMS difference from the most similar shape, as a share of the mean reflectance."""
    difference = curve / curve.mean() - among / among.mean(axis=1, keepdims=True)
    return float(np.sqrt((difference**2).mean(axis=1)).min())


def compare(folder: Path) -> None:
    print("Simulated mineral   off the nearest measured shape")
    for name, labels in COUNTERPARTS.items():
        curve = getattr(minerals, name).reflectance()
        real = measured(folder / "minerals.csv", labels)
        print(f"{name.lower():20}{nearest_shape(curve, real):.1%}")
    granites = measured(folder / "building.csv", ("Granite",))
    slabs = [Block(name, 0).slab() for name in RECIPES]
    varieties = np.array([np.mean([spectrum(s, n) for n in range(200)], axis=0) for s in slabs])
    gaps = [nearest_shape(granite, varieties) for granite in granites]
    print(f"\n{len(granites)} measured granites, off the nearest simulated variety's shape:")
    print(f"median {np.median(gaps):.1%}, worst {max(gaps):.1%}")
    for name, curves in (("measured", granites), ("simulated", varieties)):
        levels = curves.mean(axis=1)
        print(f"Mean reflectance, {name}: {levels.min():.2f} to {levels.max():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true", help="no effect: it takes a second")
    if data := parser.parse_args().data:
        compare(data / "spectra")
    else:
        print("Skipped: this needs measured spectra, named with --data.")
