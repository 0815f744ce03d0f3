"""Saves the Redis of a small plant whose records the next format has to change.

    python -m tests.stored.make_records TARGET.xz

Run it with the release whose format is to be kept. The sample has the messages too, so that a test
can compare the migrated plant with one that took them in afresh.
"""

import lzma
import sys
import tempfile
from pathlib import Path

import msgspec

from tests.support.line import Line, message, model_file, reading, retraction
from tests.support.plant import bare_servers

DECOMPOSED = "Porrin\u0303o-1"


def before_the_swap():
    wrong, again = (message("label", at, slab=f"id {at}", variety="Red", id="1") for at in (0, 5))
    undo = retraction(again, 6)
    sent = [
        message("label", 0, slab=DECOMPOSED, variety="Grey", size_mm=[3000, 2000, 20]),
        reading(DECOMPOSED, "Grey", 1),
        reading("Porriño-1", "Grey", 2),
        message("cut", 3, slab=DECOMPOSED, pieces=["bit", "Porriño-1"], size_mm=[900, 900, 20]),
        message("move", 4, slab="Porriño-1 ", location="Yard 3"),
        message("move", 5, slab="bit", location="yard 3"),
        message("move", 5, slab="BIT", location="Saw"),
        *(wrong, again, undo, retraction(undo, 7), retraction(again, 8)),
        message("label", 0, slab="tile", variety="Green"),
        *(reading("tile", "Green", minute) for minute in range(150)),
        reading("S", "Red", 0),
        message("cut", 1, slab="S", pieces=["kept", "gone"]),
        message("ship", 2, slab="gone", order=7),
    ]
    for load in range(30):
        at, slabs = 10 * load, [f"B{load}/{n}" for n in range(3)]
        sent += [
            message("label", at, slab=f"B{load}", variety="Grey"),
            message("cut", at + 1, slab=f"B{load}", pieces=slabs, size_mm=[3000, 2000, 20]),
            message("pack", at + 2, container="frame", slabs=slabs),
            message("move", at + 3, container="frame", location="Packing"),
            message("pack", at + 4, container="crate", slabs=slabs[:2]),
            message("ship", at + 5, container="crate", order=load),
        ]
    return sent


def dump(redis):
    readers = {
        b"hash": redis.hgetall,
        b"zset": lambda key: dict(redis.zrange(key, 0, -1, withscores=True)),
        b"stream": redis.xrange,
    }
    return [(key, redis.type(key), readers[redis.type(key)](key)) for key in redis.scan_iter()]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, bare_servers(Path(folder) / "plant") as plant:
        line, sent = Line(plant.servers().redis_url, Path(folder)), before_the_swap()
        line.use_model(model_file())
        line.send(*sent)
        line.use_model(model_file(1, (("Grey", "Grey"), ("Red", "Ruby"), ("Green", "Green"))))
        line.redis.delete("slabtrace:events")
        sample = {"messages": [each[:3] for each in sent], "redis": dump(line.redis)}
    Path(sys.argv[1]).write_bytes(lzma.compress(msgspec.msgpack.encode(sample)))
