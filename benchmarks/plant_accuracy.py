"""How often a simulated plant's records are right, through the real intake, pipeline and Redis.

    python benchmarks/plant_accuracy.py [--quick] [--slabs N] [--seed S]

All stone is simulated, so --data has no effect. The model learns from blocks that the run never
saws. Running totals are printed on the way. docs/simulator.md explains each figure.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from threadpoolctl import threadpool_limits

from slabtrace import Client, wire
from slabtrace.facts import Photo
from slabtrace.plant import Plant
from slabtrace.store import FileStore
from slabtrace_app.demo.tally import Outcomes, Tally, family_records
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.script import Plan, Script
from slabtrace_edge.simulator.varieties import LOOK_ALIKES, NAMES, NEWCOMER, catalogue
from slabtrace_models import modelfile
from slabtrace_models.fusion import fuse
from slabtrace_models.training import train
from slabtrace_stream.activation import activate
from slabtrace_stream.intake import Delivery, Intake
from slabtrace_stream.pipeline import Pipeline

# For the reported run only. Develop with any other seed.
HELD_BACK_SEED = 70_001
REPORT_EVERY = 120


def delivery(step):
    station, message, image = step
    if image:
        return Delivery(station, message.kind, image, dict(wire.frame_properties(message)))
    return Delivery(station, message.kind, wire.encode(message))


def run_slabs(plant, client, model, script):
    """Gives the number of slabs done, after each."""
    store = FileStore(plant.store_url())
    intake, pipeline = Intake(client.redis, store), Pipeline(client.redis, store)
    pipeline.ledger.use_catalogue(catalogue().varieties)
    activate(client.redis, store, modelfile.dumps(model))
    for number in range(len(script.slabs)):
        facts, acks = intake.admit([delivery(step) for step in script.steps(number)])
        assert not any(ack.rejected for ack in acks.values()), acks
        pipeline.process(facts)
        while pipeline.catch_up():
            pass
        yield number + 1


class Figures:
    """The records of `slabs` as they stand now, against the truth."""

    def __init__(self, client, card, slabs):
        self.total = Tally()
        self.no_code, self.no_code_or_mark, self.withheld = Outcomes(), Outcomes(), Outcomes()
        self.errs = defaultdict(list)
        self.ruled_out = defaultdict(list)
        self.new_withheld = 0
        for slab in slabs:
            records = family_records(client, slab)
            self.total.add(slab, records)
            self._add_pieces(slab, records)
            self._add_measurements(client, card, slab)

    def _add_pieces(self, slab, records):
        if slab.variety == NEWCOMER.name:
            return
        for piece in slab.pieces:
            record = records[piece.id]
            if record.source not in ("declared", "inherited"):
                self.no_code.add(record, slab.variety)
            if not (slab.coded_as and piece.marked):
                self.no_code_or_mark.add(record, slab.variety)

    def _add_measurements(self, client, card, slab):
        own, *pieces = client.dossiers_of([slab.id, *(piece.id for piece in slab.pieces)])
        spectra, frames = scores(own)
        verdict = fuse(card, spectra, frames)
        if slab.variety == NEWCOMER.name:
            self.new_withheld += verdict.variety is not None
            return
        self.withheld.count += 1
        self.withheld.right += verdict.variety == slab.variety
        self.withheld.wrong += verdict.variety not in (None, slab.variety)
        trials = {
            "one spectrum": [([score], []) for score in spectra],
            "a slab's spectra": [(spectra, [])],
            "one frame of a piece": [([], [score]) for p in pieces for score in scores(p)[1]],
            "one frame of a slab": [([], [score]) for score in frames],
            "a slab's spectra and frame": [(spectra, frames)],
        }
        for name, cases in trials.items():
            self.errs[name] += [fuse(card, *case).best != slab.variety for case in cases]
        alike = next((group for group in LOOK_ALIKES if slab.variety in group), ())
        for other in set(NAMES) - {slab.variety}:
            flagged = verdict.plausible is not None and other not in verdict.plausible
            self.ruled_out["a look-alike" if other in alike else "another variety"].append(flagged)

    def rows(self):
        total, strays = self.total, self.total.new_variety.wrong
        yield "Pieces that get no variety from a code", None
        yield from naming(self.no_code, strays)
        yield "Pieces that are unmarked or of a slab with no code", None
        yield from naming(self.no_code_or_mark, strays)
        yield "Slabs, had no code been painted", None
        yield from naming(self.withheld, self.new_withheld)
        yield "Edge codes", None
        yield "wrong ones flagged (goal 95%)", (total.wrong_codes.flagged, total.wrong_codes.count)
        yield (
            "right ones flagged (at most 0.5%)",
            (
                total.right_codes.flagged,
                total.right_codes.count,
            ),
        )
        for name, flags in sorted(self.ruled_out.items()):
            yield f"would flag the code of {name}", (sum(flags), len(flags))
        yield "Unmarked pieces", None
        yield "traced to their slab", (total.unmarked.right, total.unmarked.count)
        yield (
            "traced to another, as a neighbour (goal 0)",
            (
                total.unmarked.wrong,
                total.unmarked.count,
            ),
        )
        yield "All pieces", None
        for outcome in ("right", "wrong", "held", "unnamed"):
            yield outcome, (getattr(total.pieces, outcome), total.pieces.count)
        yield "in the right crate and yard, or shipped", (total.in_place, total.pieces.count)
        yield "of the unknown variety, named", (strays, total.new_variety.count)
        yield "Wrong variety ranked first (hard enough: a spectrum 10%, a frame 2%)", None
        for name, errs in self.errs.items():
            yield name, (sum(errs), len(errs))


def scores(dossier):
    """Those of its spectra and of its frames, where the model could score them."""
    scored = [fact for fact in dossier.facts if fact.score and fact.score.evidence]
    return (
        [fact.score for fact in scored if not isinstance(fact.message, Photo)],
        [fact.score for fact in scored if isinstance(fact.message, Photo)],
    )


def naming(known, strays):
    """A name for the unknown variety is a wrong one, and a held piece has not got a variety."""
    named = known.right + known.wrong
    yield "right, of those named (goal 99.6%)", (known.right, named + strays)
    yield "named, of the known varieties (goal 95%)", (named, known.count)


def report(figures):
    for name, counts in figures.rows():
        if counts is None:
            print(name)
        else:
            share = f"{counts[0] / counts[1]:.2%}" if counts[1] else "-"
            print(f"  {name:<46}{share:>8}  {counts[0]} of {counts[1]}")
    print(flush=True)


def measure(plan, training_blocks):
    model = train(list(examples(seeds=range(training_blocks))))
    print(f"Simulated stone. Trained on {training_blocks} blocks a variety. {plan}\n", flush=True)
    script, began = Script(plan), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        plant = Plant(Path(folder))
        with run_plant(plant, ANY_PORTS, jobs=()), Client.for_plant(folder) as client:
            for done in run_slabs(plant, client, model, script):
                if done % REPORT_EVERY == 0 or done == plan.slabs:
                    spent_s = time.process_time() - began
                    print(f"=== After {done} of {plan.slabs} slabs, {spent_s:.0f} s of CPU")
                    report(Figures(client, model.card, script.slabs[:done]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="no effect")
    parser.add_argument("--quick", action="store_true", help="a small model, and 12 slabs")
    parser.add_argument("--slabs", type=int, default=840, help="each gives six pieces")
    parser.add_argument("--seed", type=int, default=HELD_BACK_SEED)
    parser.add_argument("--training-blocks", type=int, default=24, help="of each variety")
    options = parser.parse_args()
    with threadpool_limits(1):
        if options.quick:
            measure(Plan(slabs=12, seed=1), training_blocks=4)
        else:
            measure(Plan(slabs=options.slabs, seed=options.seed), options.training_blocks)
