"""Whether the ledger's costs grow with the age of a container or an ID, or the size of a block.

    python benchmarks/ageing.py [--quick]

Validation and the pipeline run here on real Redis, with simulated readings. Costs are processor
time, Redis's included, and each is the median of many single messages.
"""

import argparse
import gc
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from slabtrace.records import SlabChanged
from slabtrace.storage import keys
from slabtrace_stream.ledger import migrate
from tests.support.line import Line, labels, message, model_file, reading
from tests.support.plant import bare_servers

BATCH = 500
TRIALS = 100
minutes = count()


def feed(line, deliveries):
    for start in range(0, len(deliveries), BATCH):
        line.pipeline.process(line.validator.admit(deliveries[start : start + BATCH]).facts)


def processor_ms(line, work):
    """Redis's own clock for its commands is exact, where its processor time is in ticks."""

    def redis_s():
        stats = line.redis.info("commandstats")
        return sum(stats.get(f"cmdstat_{name}", {}).get("usec", 0) for name in _COMMANDS) / 1e6

    before = redis_s()
    start = time.process_time()
    work()
    own = time.process_time() - start
    return (own + redis_s() - before) * 1000


_COMMANDS = ("evalsha", "eval", "hmget", "zrange", "exists")


def cost_ms(line, delivery):
    return processor_ms(line, lambda: feed(line, [delivery]))


def compare(line, what, young, old):
    """The two take turns, so that a change in the machine's load meets both."""
    first, second = np.median(
        [(cost_ms(line, young()), cost_ms(line, old())) for _ in range(TRIALS)], 0
    )
    print(
        f"{what}: {first:.2f} ms and {second:.2f} ms, a ratio of {second / first:.2f} (at most 2)"
    )


def a_frames(line, loads):
    for frame, times in (("young frame", 50), ("old frame", loads)):
        deliveries = []
        for load in range(times):
            slabs, crate = [f"{frame} {load}/{n}" for n in range(10)], f"{frame} crate {load}"
            deliveries += [
                *labels(*slabs, minute=next(minutes)),
                message("pack", next(minutes), container=frame, slabs=slabs),
                message("move", next(minutes), container=frame, location="Packing"),
                message("pack", next(minutes), container=crate, slabs=slabs),
                message("ship", next(minutes), container=crate),
            ]
        feed(line, deliveries)

    def move(frame):
        return lambda: message(
            "move", (at := next(minutes)), container=frame, location=f"Bay {at % 2}"
        )

    what = f"Moving an empty A-frame after 50 loads and after {loads:,}"
    compare(line, what, move("young frame"), move("old frame"))


def one_id(line, many):
    kinds = {
        "A reading on an ID that has": lambda n, _: reading(f"tile {n}", "Grey", next(minutes)),
        "A move of an ID that has": lambda n, at: message(
            "move", next(minutes), slab=f"sample {n}", location=f"Bay {at % 3}"
        ),
        "A reading under a message ID that has": lambda n, at: reading(
            f"slab {n}/{at}", "Grey", next(minutes), id=f"stuck {n}"
        ),
    }
    feed(line, labels(*(f"{name} {n}" for name in ("tile", "sample") for n in (100, many))))
    for what, make in kinds.items():
        for size in (100, many):
            feed(line, [make(size, at) for at in range(size)])
        turns = [lambda n=size, make=make: make(n, next(minutes)) for size in (100, many)]
        compare(line, f"{what} 100 and {many:,}", *turns)


def large_block(line, slabs):
    """The other station's message waits for the step that is under way when it arrives."""
    ids, start = [f"block/{n}" for n in range(slabs)], next(minutes)
    cuts = [
        message("cut", next(minutes), slab=slab, pieces=[f"{slab}/{n}" for n in range(200)])
        for slab in ids
    ]
    feed(line, [*labels("block", minute=start), message("cut", start, slab="block", pieces=ids)])
    for cut in cuts:
        feed(line, [cut])
    line.catch_up()
    gc.collect()
    gc.freeze()  # The benchmark's own lists must not lengthen the collections in a step.

    def other_station():
        return cost_ms(line, reading(f"other {next(minutes)}", "Grey", next(minutes)))

    for what, change in (
        ("Moving", message("move", next(minutes), slab="block", location="Yard")),
        ("Relabelling", message("label", next(minutes), slab="block", variety="Red")),
    ):
        events = line.redis.xlen(keys.EVENTS)
        first, steps, alone = cost_ms(line, change), [], []
        while line.redis.exists(keys.PENDING_SLABS):
            steps.append(processor_ms(line, line.pipeline.ledger.work))
            alone.append(other_station())
        changed = line.redis.xlen(keys.EVENTS) - events - len(alone)
        text = (
            f"{what} a block of {200 * slabs:,} tiles: {changed:,} events, {first:.1f} ms at once"
        )
        if steps:
            ratio = np.percentile(np.add(steps, alone), 99) / np.percentile(alone, 99)
            text += (
                f", then {len(steps):,} steps in {sum(steps) / 1000:.1f} s. Another station's 99th "
                f"percentile, a step's wait included, is {ratio:.2f} times its own (at most 3)"
            )
        print(text)
    assert line["block/0/0"].variety == "Red"


def model_swap(line, slabs):
    ids = [f"swapped {n}" for n in range(slabs)]
    feed(line, [*labels(*ids), *(reading(id_, "Grey", 1) for id_ in ids)])
    last = line.client.last_event_id()
    line.use_model(model_file(1))
    events = [e for e in line.client.events(last, follow=False) if isinstance(e, SlabChanged)]
    judged = sum(r.model == line.client.health().model for r in line.client.records_of(ids[:100]))
    print(f"A model swap that changes no verdict: {len(events)} events for {slabs:,} records")
    assert judged == 100


def upgrade(line, blocks):
    """A plant with no long history and no retraction is stored as format 1 had it."""
    costs = []
    for size in (blocks // 10, blocks):
        line.forget_records()
        deliveries = []
        for block in (f"B{n}" for n in range(size)):
            slabs = [f"{block}/{n}" for n in range(5)]
            deliveries += [
                *labels(block, minute=next(minutes)),
                message("cut", next(minutes), slab=block, pieces=slabs, size_mm=[3000, 2000, 20]),
                *(reading(slab, "Grey", next(minutes)) for slab in slabs * 3),
                message("pack", next(minutes), container=f"crate {block}", slabs=slabs),
                message("ship", next(minutes), container=f"crate {block}"),
            ]
        feed(line, deliveries)
        line.redis.delete(keys.LOADS, keys.SIMILAR_IDS)
        line.redis.hset(keys.PLANT, "format", 1)
        costs.append(processor_ms(line, lambda: migrate(line.redis)) / len(deliveries))
        assert line.redis.zcard(keys.ALL) == 6 * size
    print(
        f"Upgrading a tenth of {len(deliveries):,} facts, and all: {costs[0]:.2f} ms and "
        f"{costs[1]:.2f} ms a fact"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    sizes = {a_frames: 3650, one_id: 16_000, large_block: 100, model_swap: 5000, upgrade: 1000}
    with (
        tempfile.TemporaryDirectory() as folder,
        bare_servers(Path(folder) / "plant") as plant,
        threadpool_limits(1),
    ):
        for case, size in sizes.items():
            if case.__name__ in (options.only or [case.__name__]):
                line = Line(plant.servers().redis_url, Path(folder))
                line.redis.flushall()
                line.use_model(model_file())
                case(line, size // 10 if options.quick else size)
