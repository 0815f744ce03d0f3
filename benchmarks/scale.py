"""What a message costs as a plant grows, and what a slab keeps of Redis, on simulated stone.

    python benchmarks/scale.py [--quick]

Validation and the pipeline run here on real Redis. Costs are processor time, Redis's included.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import stock
from threadpoolctl import threadpool_limits

from slabtrace.storage import keys
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from tests.support.line import Line
from tests.support.plant import bare_servers

BATCH = 500


def model_of(times):
    """`times` as many varieties: each is tinted in that many ways."""
    tints = np.linspace(-1, 1, len(stock.GRID)) * np.linspace(0, 0.5, times)[:, None] + 1
    taught = [
        replace(
            example,
            variety=f"{example.variety} {number}",
            sample=replace(example.sample, reflectance=example.sample.reflectance * tint),
        )
        for number, tint in enumerate(tints)
        for example in stock.spectra_examples()
    ]
    return modelfile.dumps(train(taught))


def feed(line, messages, stations=1):
    messages = [m._replace(station=f"station-{n % stations}") for n, m in enumerate(messages)]
    start = time.process_time() + _redis_seconds(line)
    for first in range(0, len(messages), BATCH):
        line.pipeline.process(line.validator.admit(messages[first : first + BATCH]).facts)
    return (time.process_time() + _redis_seconds(line) - start) / len(messages) * 1e6


def _redis_seconds(line):
    used = line.redis.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def costs(line, slabs):
    def report(what, stations):
        turns = [feed(line, stock.shift(3000, f"{what} {n}"), stations) for n in range(3)]
        print(f"{what}: {min(turns):.0f} µs a spectrum")

    line.use_model(model_of(1))
    feed(line, stock.shift(slabs * stock.READINGS_A_SLAB, "first"))
    report(f"{slabs:,} slabs, 20 stations, 16 varieties", 20)
    feed(line, stock.shift(9 * slabs * stock.READINGS_A_SLAB, "later"))
    report(f"{10 * slabs:,} slabs, 200 stations, 16 varieties", 200)
    line.use_model(model_of(10))
    report(f"{10 * slabs:,} slabs, 200 stations, 160 varieties", 200)


def memory(line, slabs):
    line.redis.flushall()
    line.use_model(stock.model_file(frames=True))
    before = _bytes_for_good(line.redis)
    for number in range(slabs):
        slab, variety = f"B-{1000 + number // 40}/{number % 40:02}", stock.variety(number)
        line.send(
            stock.message("label", slab=slab, variety=variety, size_mm=[2900, 1800, 20]),
            *stock.readings(slab, number),
            *(stock.frame(slab, number) for _ in range(2)),
        )
    each = (_bytes_for_good(line.redis) - before) / slabs
    print(f"A labelled slab in stock with 10 readings and 2 frames: {each:,.0f} bytes of Redis")


def _bytes_for_good(redis):
    """Every key but the two streams that age out."""
    redis.delete(keys.EVENTS, keys.LABELLED)
    return sum(redis.memory_usage(key, samples=0) for key in redis.scan_iter(count=1000))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=["costs", "memory"])
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        bare_servers(Path(folder) / "plant") as plant,
        threadpool_limits(1),
    ):
        line = Line(plant.servers().redis_url, Path(folder))
        if options.only != "memory":
            costs(line, 200 if options.quick else 2000)
        if options.only != "costs":
            memory(line, 40 if options.quick else 200)
