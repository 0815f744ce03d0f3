"""The learning loop on a running plant, which starts with no model and is told only over MQTT.

    PYTHONPATH=. python benchmarks/learning.py [--data DIR] [--quick] [--only PART]

DIR holds spectra/cards.csv (neo-jayfeather/spectrophotometer-mst). All else is simulated.
"""

import argparse
import random
import resource
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path

import stock

from slabtrace import Client
from slabtrace.messages import Cut, Label, Spectrum, stamp
from slabtrace.storage.file_store import FileStore
from slabtrace_edge.agent import Agent
from slabtrace_edge.simulator.script import frame_step, spectrum_step
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES, NEWCOMER
from slabtrace_models.readers import read_spectra
from slabtrace_stream.learning import sample, schedule
from slabtrace_stream.learning.label_index import read_classes
from slabtrace_stream.learning.lease import is_training
from slabtrace_stream.learning.retraining import retrain
from tests.support.line import Line
from tests.support.plant import RunningPlant, bare_servers
from tests.support.waiting import wait_for

PATIENCE_S = 1800
FOLDS = 4
WRONG_CODES = 0.05


class PlantDriver:
    """An empty plant under `slabtrace up`, and one station."""

    def __init__(self, running, agent):
        self.running, self.agent, self.client = running, agent, Client(running.redis_url)

    def send(self, messages):
        self.agent.send_many(messages)
        assert not self.agent.drain(PATIENCE_S)

    def train_on(self, messages):
        """Gives the seconds from the first message until the loop has acted on them all."""
        start, before, redis = time.monotonic(), self.client.last_retraining(), self.client.redis
        self.send(messages)

        def has_learnt():
            time.sleep(0.5)
            idle = not (is_training(redis) or schedule.due_now(redis))
            return idle and self.client.last_retraining() != before

        wait_for(has_learnt, "a retraining", PATIENCE_S)
        return time.monotonic() - start

    def records(self, ids):
        wait_for(lambda: not self.client.health().stale, "the stock to be judged", PATIENCE_S)
        return self.client.records_of(list(ids))


@contextmanager
def empty_plant():
    with tempfile.TemporaryDirectory() as folder:
        running = RunningPlant(Path(folder, "plant"))
        running.start()
        try:
            broker = running.add_station("saw").broker
            with Agent("saw", broker, Path(folder, "outbox")) as agent:
                yield PlantDriver(running, agent)
        finally:
            running.stop()


def tally(records, truth):
    right = Counter((r.measured == truth[r.id], r.status == "identified") for r in records)
    count = len(records)
    sure, unsure, wrong = (right[k] / count for k in ((True, True), (True, False), (False, True)))
    return (
        f"right on {sure + unsure:.1%} of {count}; "
        f"sure and right {sure:.1%}, sure and wrong {wrong:.1%}"
    )


def cards(data, folds):
    """Each patch is a slab with two readings. A quarter of each card's patches get no label."""
    spectra = read_spectra(data / "spectra" / "cards.csv")
    truth = {each.specimen: each.label for each in spectra}
    patches = sorted(random.Random(0).sample(sorted(truth), len(truth)), key=truth.get)

    def readings(slabs):
        for each in spectra:
            if each.specimen in slabs:
                curve = {"wavelengths_nm": each.wavelengths_nm, "reflectance": each.reflectance}
                yield Spectrum(**stamp(), slab=each.specimen, **curve)

    records = []
    for fold in range(folds):
        held = set(patches[fold::FOLDS])
        labelled = sorted(truth.keys() - held)
        with empty_plant() as plant:
            labels = [Label(**stamp(), slab=patch, variety=truth[patch]) for patch in labelled]
            seconds = plant.train_on([*labels, *readings(labelled)])
            plant.send(readings(held))
            records += (found := plant.records(held))
        print(f"cards, plant {fold + 1}: a model after {seconds:.0f} s, {tally(found, truth)}")
    print(f"cards, all held-out patches: {tally(records, truth)}")


def measured(slab, stone, frames):
    yield from (spectrum_step("", stamp(), slab, stone).message for _ in range(8))
    if frames:
        yield frame_step("", stamp(), slab, stone)[1:]


def sawn(variety, seed, codes, frames=False):
    """A block, and a slab of it for each code. None is a slab with no code."""
    ids = [f"{variety} {seed}/{position}" for position in range(len(codes))]
    yield Cut(**stamp(), slab=f"{variety} {seed}", pieces=ids)
    for position, (slab, code) in enumerate(zip(ids, codes, strict=True)):
        yield from [Label(**stamp(), slab=slab, variety=code)] if code else []
        yield from measured(slab, Block(variety, seed).slab(position), frames)


def simulator(blocks, slabs, frames):
    chance, new = random.Random(0), NEWCOMER.name

    def code(variety):
        return chance.choice(NAMES) if chance.random() < WRONG_CODES else variety

    codes = {(name, n): [code(name) for _ in range(slabs)] for n in range(blocks) for name in NAMES}
    miscoded = {
        f"{name} {n}/{position}"
        for (name, n), given in codes.items()
        for position in range(slabs)
        if given[position] != name
    }
    probes = [(name, 100 + n) for name in NAMES for n in range(3)]
    probes += [(new, 100 + n) for n in range(10)]
    truth = {f"{name} {seed}/0": name for name, seed in probes}

    def report(plant, when):
        records = plant.records(truth)
        newcomers = Counter(f"{r.status} {r.variety or ''}".strip() for r in records[-10:])
        print(f"  {when}: {plant.client.last_retraining().summary}")
        print(f"    uncoded slabs of other blocks: {tally(records[:-10], truth)}")
        print(
            f"    10 uncoded slabs of the 17th variety, each from its own block: {dict(newcomers)}"
        )

    print(f"simulator, {len(codes) * slabs} coded slabs, {'with' if frames else 'no'} frames")
    with empty_plant() as plant:
        coded = [m for block, given in codes.items() for m in sawn(*block, given, frames)]
        seconds = plant.train_on(coded)
        plant.send(m for block in probes for m in sawn(*block, [None], frames))
        report(plant, f"after {seconds:.0f} s")
        doubted = {doubt.slab for doubt in plant.client.doubts()}
        found, unjust = len(doubted & miscoded), len(doubted - miscoded)
        print(f"    doubts {found} of {len(miscoded)} wrong codes, and {unjust} right ones")
        seconds = plant.train_on([*sawn(new, 0, [new] * 4, frames), *sawn(new, 1, [new], frames)])
        report(plant, f"{seconds:.0f} s after five slabs of the 17th")
        noise = [(name, 200, chance.sample(NAMES, slabs), frames) for name in NAMES]
        plant.train_on([m for block in noise for m in sawn(*block)])
        print(
            f"  after {len(noise) * slabs} shuffled codes: {plant.client.last_retraining().summary}"
        )


def cost_of_retraining(redis_url, store_url):
    client, store = Client(redis_url), FileStore(store_url)
    times = [time.process_time()]
    for work in (
        lambda: sum(1 for _ in client.examples()),
        lambda: sample.gather(client.redis, store, read_classes(client.redis)),
        lambda: retrain(client.redis, store),
    ):
        result = work()
        times.append(time.process_time())
    scan, draw, whole = (end - start for start, end in pairwise(times))
    return (
        f"the sample is drawn in {draw:.2f} s, and a scan of all takes {scan:.2f} s; a retraining "
        f"takes {whole:.0f} s and {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB "
        f"({result.summary})"
    )


def growth(sizes):
    """Processor time and peak memory of one retraining, in a process of its own."""
    with tempfile.TemporaryDirectory() as folder, bare_servers(Path(folder, "plant")) as plant:
        line, made = Line(plant.servers().redis_url, plant.folder), 0
        for size in sizes:
            line.redis.hdel("slabtrace:plant", "model")
            line.redis.delete("slabtrace:stale")
            for start in range(made, size, 100):
                batch = []
                for number in range(start, start + 100):
                    slab, variety = f"S-{number}", NAMES[number % len(NAMES)]
                    batch.append(stock.message("label", slab=slab, variety=variety))
                    batch += random.Random(number).sample(stock.readings(slab, number), 3)
                line.send(*batch)
            made = size
            with get_context("spawn").Pool(1) as pool:
                cost = pool.apply(
                    cost_of_retraining, [plant.servers().redis_url, plant.store_url()]
                )
            print(f"growth, {size:,} labelled slabs: {cost}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=["cards", "simulator", "frames", "growth"])
    options = parser.parse_args()
    quick = options.quick
    parts = {
        "cards": lambda: options.data and cards(options.data, 1 if quick else FOLDS),
        "simulator": lambda: simulator(*(2, 2) if quick else (5, 4), frames=False),
        "frames": lambda: quick or simulator(4, 3, frames=True),
        "growth": lambda: quick or growth([5_000, 50_000]),
    }
    for name in [options.only] if options.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
