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
from slabtrace.messages import Cut, Describe, Frame, Label, Move, Pack, Ship, Spectrum
from slabtrace_edge.agent import Agent
from tests.support.stone_curves import GRID, reflectance

LOT = 100
_STONES = ("Grey", "Red", "Green")


class Lot(msgspec.Struct):
    """How far the lot's times are off. If `by_clock`, the station's own clock is as far off."""

    skew_s: int = 0
    by_clock: bool = False


class Orders(msgspec.Struct):
    seed: int
    start: datetime
    brokers: dict[str, Broker]
    lots: list[Lot] = []
    last: bool = False


def lot(orders, station, number):
    """Eight slabs read and labelled; one is photographed, and three are cut, packed and shipped.

    The IDs fall as the times rise, so that an order which rests on them comes out wrong.
    """
    name = f"{station}-{number}"
    rng = np.random.default_rng([orders.seed, zlib.crc32(name.encode())])
    start = orders.start + timedelta(seconds=number + orders.lots[number].skew_s)
    stamps = (
        {"id": f"{name}.{999 - n}", "time": start + timedelta(milliseconds=n)} for n in count()
    )
    slabs = {f"{name}/{n}": _STONES[n % 3] for n in range(8)}
    for slab, stone in slabs.items():
        for _ in range(10):
            curve = reflectance(stone, rng)
            yield Spectrum(**next(stamps), slab=slab, wavelengths_nm=GRID, reflectance=curve)
        yield Label(**next(stamps), slab=slab, variety=stone)
    odd = next(stamps)
    odd["id"] += "\ufeff\uffff"  # neither may stand in an MQTT property
    yield Frame(**odd, slab=f"{name}/0"), photo(rng)
    crate = f"crate {name}"
    for slab in list(slabs)[:3]:
        yield Cut(**next(stamps), slab=slab, pieces=[f"{slab}a", f"{slab}b"])
        yield Pack(**next(stamps), container=crate, slabs=[f"{slab}a", f"{slab}b"])
    yield Move(**next(stamps), container=crate, location="yard")
    yield Ship(**next(stamps), container=crate)
    yield Move(**next(stamps), slab=f"{name}/7", location="polisher")
    yield Describe(**next(stamps), slab=f"{name}/7", attributes={"grade": "A"})
    yield Move(**next(stamps), slab=f"{name}/7", location="rack")


def photo(rng):
    file = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (96, 96, 3), "u1")).save(file, "JPEG")
    return file.getvalue()


def run(folder, name):
    def read_orders():
        return msgspec.json.decode((folder / "orders.json").read_bytes(), type=Orders)

    outbox, sent = folder / "outboxes" / f"{name}.outbox", 0
    true_time = time.time
    with Agent(name, read_orders().brokers[name], outbox, reserve_bytes=0) as agent:
        while not ((orders := read_orders()).last and sent == len(orders.lots)):
            try:
                while sent < len(orders.lots):
                    if not agent.outbox.has_taken(source := f"lot {sent}"):
                        skew_s = orders.lots[sent].skew_s * orders.lots[sent].by_clock
                        time.time = lambda skew_s=skew_s: true_time() + skew_s
                        agent.send_many(lot(orders, name, sent), source=source)
                    sent += 1
                    (folder / f"{name}.queued").write_text(str(sent))
            except SlabtraceError as error:
                print(f"{name} will try again: {error}", file=sys.stderr)
            time.sleep(0.1)
        assert agent.drain(300) == []
        (folder / f"{name}.done").touch()
        time.sleep(3600)


if __name__ == "__main__":
    run(Path(sys.argv[1]), sys.argv[2])
