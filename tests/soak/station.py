"""A station as a process. Its messages follow from its name, so the checker knows them too.

    python -m tests.soak.station FOLDER NAME

It sends as many lots as FOLDER/orders.json asks for, and after a kill takes up where it was.
"""

import io
import sys
import time
import zlib
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError
from slabtrace.messages import Cut, Frame, Label, Move, Pack, Ship, Spectrum
from slabtrace_edge.agent import Agent
from tests.support.stone_curves import GRID, reflectance

LOT = 100
_STONES = ("Grey", "Red", "Green")


class Orders(msgspec.Struct):
    """`skews_s` has, for each lot to send, how far the stations' clocks are off."""

    seed: int
    start: datetime
    brokers: dict[str, Broker]
    skews_s: list[int] = []
    last: bool = False


def lot(orders, station, number):
    """Eight slabs read and labelled; one is photographed, and four are cut, packed and moved."""
    name = f"{station}-{number}"
    rng = np.random.default_rng([orders.seed, zlib.crc32(name.encode())])
    start = orders.start + timedelta(seconds=number + orders.skews_s[number])
    stamps = ({"id": f"{name}.{n}", "time": start + timedelta(milliseconds=n)} for n in count())
    slabs = {f"{name}/{n}": _STONES[n % 3] for n in range(8)}
    for slab, stone in slabs.items():
        for _ in range(10):
            curve = reflectance(stone, rng)
            yield Spectrum(**next(stamps), slab=slab, wavelengths_nm=GRID, reflectance=curve)
        yield Label(**next(stamps), slab=slab, variety=stone)
    yield Frame(**next(stamps), slab=f"{name}/0"), _photo(rng)
    crate = f"crate {name}"
    for slab in list(slabs)[:4]:
        yield Cut(**next(stamps), slab=slab, pieces=[f"{slab}a", f"{slab}b"])
        yield Pack(**next(stamps), container=crate, slabs=[f"{slab}a", f"{slab}b"])
    yield Move(**next(stamps), container=crate, location="yard")
    yield Ship(**next(stamps), container=crate)
    yield Move(**next(stamps), slab=f"{name}/7", location="rack")


def _photo(rng):
    file = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (96, 96, 3), "u1")).save(file, "JPEG")
    return file.getvalue()


def run(folder, name):
    def read_orders():
        return msgspec.json.decode((folder / "orders.json").read_bytes(), type=Orders)

    outbox, sent = folder / "disk" / f"{name}.outbox", 0
    with Agent(name, read_orders().brokers[name], outbox, reserve_bytes=0) as agent:
        while not ((orders := read_orders()).last and sent == len(orders.skews_s)):
            try:
                while sent < len(orders.skews_s):
                    agent.send_many(lot(orders, name, sent), source=f"lot {sent}")
                    sent += 1
            except SlabtraceError as error:
                print(f"{name} will try again: {error}", file=sys.stderr)
            time.sleep(0.1)
        assert agent.drain(300) == []
        (folder / f"{name}.done").touch()
        time.sleep(3600)


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2])
