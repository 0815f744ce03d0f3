"""A simulated year on a messy floor, beside a plant that only scans labels.

    python benchmarks/year.py [--quick] [--slabs N] [--seed S]

The plant starts from an imported list and no model, and its messages pass through the real
validation, pipeline, Redis and retraining. docs/simulator.md explains each figure.
"""

import argparse
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import mean

from scan_only_plant import ScanOnlyPlant
from threadpoolctl import threadpool_limits

from slabtrace.config.plant import Plant
from slabtrace.messages import Decide, Dismiss, Scrap, stamp
from slabtrace.storage import keys
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_app.stock_import.importer import PlannedImport
from slabtrace_app.stock_import.reading import ListOptions, read_sheets
from slabtrace_edge.simulator.script import ScriptStep
from slabtrace_edge.simulator.varieties import catalogue
from slabtrace_edge.simulator.year.mistakes import Crew
from slabtrace_edge.simulator.year.work import VARIETIES, Year, YearPlan
from slabtrace_stream.learning import retraining
from tests.support.line import Line, delivery

# For the reported run only. Develop with any other seed.
HELD_BACK_SEED = 20_001
DAYS_A_MONTH = 21
RETRAINING_DAYS = {4, 10, 20, 40, 80, 140, 180}
BATCH = 200
PERSON = "Supervisor"


class Run:
    def __init__(self, plant, plan):
        self.plant, self.year = plant, Year(plan)
        self.line = Line(plant.servers().redis_url, plant.folder)
        self.client = self.line.client
        self.crew = Crew(plan.seed, skipped_scans=0.002, mistyped_scans=0.003, wrong_clocks=0.01)
        self.scan_only = ScanOnlyPlant()
        self.shipped = Counter()
        self.questions, self.needless = Counter(), Counter()
        self.stock_errors, self.costs = [], []

    def open(self):
        self.line.pipeline.ledger.use_catalogue(catalogue(VARIETIES).varieties)
        options = ListOptions()
        sheets = read_sheets(self.year.opening_list().encode(), options)
        _, messages = PlannedImport(self.client, sheets, options, [], PERSON).begin("yard.csv")
        # The import is dated today, and the simulated year lies in the past.
        shift = messages[-1].time - self.year.now
        for message in messages:
            message.time -= shift
            self.scan_only.take(message)
        self.send(ScriptStep("office", message) for message in messages)

    def work(self, day):
        steps = list(filter(None, [self.crew.send(*work) for work in self.year.day(day)]))
        for step in steps:
            self.scan_only.take(step.message)
        before = self.processor_s()
        self.send(steps)
        self.costs.append((self.processor_s() - before, len(steps)))
        self.score_shipments()
        if day in RETRAINING_DAYS:
            retraining.retrain(self.line.redis, self.line.store)
            self.line.catch_up()
        self.answer_questions()
        if (day + 1) % DAYS_A_MONTH == 0:
            self.take_stock()

    def send(self, steps):
        steps = iter(steps)
        while batch := [delivery(step) for step in islice(steps, BATCH)]:
            acks = self.line.send(*batch)
            assert not any(ack.rejected for ack in acks.values()), acks

    def tell(self, kind, **fields):
        self.send([ScriptStep("office", kind(**stamp() | {"time": self.year.now}, **fields))])

    def processor_s(self):
        redis = self.line.redis.info("cpu")
        return time.process_time() + redis["used_cpu_sys"] + redis["used_cpu_user"]

    def score_shipments(self):
        stones = {stone.id: stone for load in self.year.shipped for stone in load.stones}
        self.shipped["all"] += len(stones)
        self.shipped["scan only"] += sum(
            s.coded_as not in (None, s.variety) for s in stones.values()
        )
        for record in self.client.records_of(list(stones)):
            if record.variety not in (None, stones[record.id].variety) and not record.alerts:
                self.shipped["ours, measured" if self.is_measured(record) else "ours, not"] += 1

    def is_measured(self, record):
        return any(each.readings for each in [record, *self.client.ancestors(record)])

    def answer_questions(self):
        """A person looks into each open alert. One answer may close others too."""
        for key in (keys.SLAB_ALERTS, keys.CRATE_ALERTS):
            for id_ in sorted(each.decode() for each in self.line.redis.zrange(key, 0, -1)):
                is_slab = key == keys.SLAB_ALERTS
                record = self.client.record(id_) if is_slab else self.client.container(id_)
                if record.alerts:
                    self.questions[record.alerts[0].kind] += 1
                    self.needless[record.alerts[0].kind] += not self.answer(record, is_slab)

    def answer(self, record, is_slab):
        """Whether anything was really wrong."""
        mistakes = self.crew.take_mistakes(record.id)
        self.send(step for mistake in mistakes for step in mistake.correction(PERSON))
        if not is_slab:
            if alerts := self.client.container(record.id).alerts:
                self.tell(Dismiss, container=record.id, by=PERSON)
            stones = filter(None, map(self.year.stones.get, record.slabs))
            return bool(mistakes) or (bool(alerts) and any(s.coded_as != s.variety for s in stones))
        record, stone = self.client.record(record.id), self.year.stones.get(record.id)
        is_wrong = stone is not None and record.variety != stone.variety
        if stone and (is_wrong or record.status in ("mismatch", "unknown")):
            self.tell(Decide, slab=record.id, variety=stone.variety, by=PERSON)
        if self.client.record(record.id).alerts:
            self.tell(Dismiss, slab=record.id, by=PERSON)
        return bool(mistakes) or is_wrong or (stone is not None and stone.coded_as != stone.variety)

    def take_stock(self):
        """Notes how wrong each plant is, and then lets each put its mistakes right."""
        truth = {id_: stone.area_m2 for id_, stone in self.year.stock.items()}
        ids = [each.decode() for each in self.line.redis.zrange(keys.IN_STOCK, 0, -1)]
        ours = {r.id: r.area_m2 or 0 for r in self.client.records_of(ids) if r.stock}
        self.stock_errors.append([error(areas, truth) for areas in (ours, self.scan_only.stock())])
        self.scan_only.set_stock(truth)
        for id_ in sorted(ours.keys() ^ truth.keys()):
            mistakes = self.crew.take_mistakes(id_)
            self.send(step for mistake in mistakes for step in mistake.correction(PERSON))
            if id_ not in truth and self.client.record(id_).stock:
                self.tell(Scrap, slab=id_)

    def report(self):
        shipped, thousands = (
            self.shipped,
            self.year.plan.slabs * len(self.costs) / self.year.plan.days / 1000,
        )
        ours, scan_only = (mean(each) for each in zip(*self.stock_errors, strict=True))
        first = min(RETRAINING_DAYS) + 1
        months = self.costs[first : first + DAYS_A_MONTH], self.costs[-DAYS_A_MONTH:]
        early, late = (sum(s for s, _ in days) / sum(n for _, n in days) for days in months)
        print(
            f"After {len(self.costs)} days and {sum(n for _, n in self.costs):,} messages\n"
            f"  Shipped under a wrong variety with no alert, of {shipped['all']:,} pieces: "
            f"{shipped['ours, measured']} measured and {shipped['ours, not']} never measured, "
            f"against {shipped['scan only']} by scans alone\n"
            f"  m² wrong before a monthly stocktake: {ours:.3%} against {scan_only:.3%}\n"
            f"  Questions in 1,000 slabs: {self.questions.total() / thousands:.1f}, of which "
            f"needless {self.needless.total() / thousands:.1f}\n"
            f"    all: {dict(self.questions)}\n    needless: {dict(+self.needless)}\n"
            f"  A message: {early * 1e6:.0f} µs in the first month with a model, "
            f"{late * 1e6:.0f} µs in the last, {late / early:.2f}x",
            flush=True,
        )


def error(areas, truth):
    """Too much on one ID does not make up for too little on another."""
    wrong = sum(abs(areas.get(id_, 0) - truth.get(id_, 0)) for id_ in areas.keys() | truth.keys())
    return wrong / sum(truth.values())


def measure(plan):
    print(f"Simulated stone: {plan.slabs:,} slabs in {plan.days} working days; seed {plan.seed}.")
    with (
        tempfile.TemporaryDirectory() as folder,
        run_plant(Plant(Path(folder)), ANY_PORTS, jobs=()),
    ):
        run = Run(Plant(Path(folder)), plan)
        run.open()
        for day in range(plan.days):
            run.work(day)
            if (day + 1) % (3 * DAYS_A_MONTH) == 0 or day + 1 == plan.days:
                run.report()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="not used: all stone is simulated")
    parser.add_argument("--quick", action="store_true", help="two months, and no photos")
    parser.add_argument("--slabs", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=HELD_BACK_SEED)
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.quick:
            measure(YearPlan(slabs=4200, seed=1, days=42, stock_days=10, photos=0))
        else:
            measure(YearPlan(slabs=options.slabs, seed=options.seed))
