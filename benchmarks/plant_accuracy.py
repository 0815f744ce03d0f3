"""How often a simulated plant's records are right, through the real intake, pipeline and Redis.

    python benchmarks/plant_accuracy.py [--quick] [--slabs N] [--seed S]

All stone is simulated, so --data has no effect. The model learns from blocks that the run never
saws. Running totals are printed on the way. docs/benchmarks/simulator.md explains each figure.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from threadpoolctl import threadpool_limits

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.storage.facts import Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_app.demo.scoring import DemoScore, Outcomes, family_records
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.script import Plan, Script
from slabtrace_edge.simulator.varieties import LOOK_ALIKES, NAMES, NEWCOMER, catalogue
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.training.fit import train
from slabtrace_stream.ingest.validation import Validator
from slabtrace_stream.pipeline.model_registry import activate
from slabtrace_stream.pipeline.pipeline import Pipeline
from tests.support.line import delivery

# For the reported run only. Develop with any other seed.
HELD_BACK_SEED = 70_001
REPORT_EVERY = 120
OUTCOMES = ("right", "wrong", "held", "unnamed")


def run_slabs(plant, client, model, script):
    """Gives the number of slabs done, after each."""
    store = FileStore(plant.store_url())
    validator, pipeline = Validator(client.redis, store), Pipeline(client.redis, store)
    pipeline.ledger.use_catalogue(catalogue().varieties)
    activate(client.redis, store, modelfile.dumps(model))
    for number in range(len(script.slabs)):
        facts, acks = validator.admit([delivery(step) for step in script.steps(number)])
        assert not any(ack.rejected for ack in acks.values()), acks
        pipeline.process(facts)
        while pipeline.catch_up():
            pass
        yield number + 1


class Figures:
    """The records of `slabs` as they stand now, against the truth."""

    def __init__(self, client, card, slabs):
        self.total = DemoScore()
        self.no_code, self.unlinked = Outcomes(), Outcomes()
        self.well_coded, self.withheld = Outcomes(), Outcomes()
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
                self.unlinked.add(record, slab.variety)
            if slab.coded_as == slab.variety:
                self.well_coded.add(record, slab.variety)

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
        for other in sorted(set(NAMES) - {slab.variety}):
            flagged = verdict.plausible is not None and other not in verdict.plausible
            whose = "a look-alike's" if other in alike else "any other"
            self.ruled_out[f"{whose} code would be flagged"].append(flagged)

    def sections(self):
        """Each has a heading, and rows of a name, a count and what that is out of."""
        total, strays = self.total, self.total.new_variety.wrong
        wrong, right, unmarked = total.wrong_codes, total.right_codes, total.unmarked
        return {
            "Pieces whose variety comes from no code": naming(self.no_code, strays),
            "Pieces that are unmarked, or of a slab with no code": naming(self.unlinked, strays),
            "Slabs, had no code been painted": naming(self.withheld, self.new_withheld),
            "Edge codes": [
                ("wrong ones flagged (goal 95%)", wrong.flagged, wrong.count),
                ("right ones flagged (at most 0.5%)", right.flagged, right.count),
                ("pieces held despite a right one", self.well_coded.held, self.well_coded.count),
                *shares(self.ruled_out),
            ],
            "Unmarked pieces": [
                ("traced to their slab", unmarked.right, unmarked.count),
                ("traced to a neighbour or any other (goal 0)", unmarked.wrong, unmarked.count),
            ],
            "All pieces": [
                *((name, getattr(total.pieces, name), total.pieces.count) for name in OUTCOMES),
                ("in the right crate and yard, or shipped", total.in_place, total.pieces.count),
                ("of the unknown variety, named", strays, total.new_variety.count),
            ],
            "Wrong variety ranked first (hard enough: spectrum 10%, frame 2%)": shares(self.errs),
        }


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
    return [
        ("right, of those named (goal 99.6%)", known.right, named + strays),
        ("named, of the known varieties (goal 95%)", named, known.count),
        *[("named, or held for a person", named + known.held, known.count)] * bool(known.held),
    ]


def shares(trials):
    return [(name, sum(flags), len(flags)) for name, flags in trials.items()]


def report(figures):
    for heading, rows in figures.sections().items():
        print(heading)
        for name, count, out_of in rows:
            share = f"{count / out_of:.2%}" if out_of else "-"
            print(f"  {name:<46}{share:>8}  {count} of {out_of}")
    print(flush=True)


def measure(plan, training_blocks):
    model = train(list(examples(seeds=range(training_blocks))))
    print(f"Simulated stone. Trained on {training_blocks} blocks a variety; seed {plan.seed}.")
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
