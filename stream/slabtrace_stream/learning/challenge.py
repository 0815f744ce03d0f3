"""Trains a candidate model and tests it against the live one. It reads and writes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slabtrace.config.catalogue import Catalogue
from slabtrace.learning import DoubtedLabel
from slabtrace.names import name_key
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.model import Model
from slabtrace_models.training.fit import train
from slabtrace_models.training.training_set import Progress
from slabtrace_stream.learning import gate, label_noise
from slabtrace_stream.learning.holdout import TrainedOn, examples_of, split
from slabtrace_stream.learning.holdout_metrics import Prediction, predict
from slabtrace_stream.learning.provenance import Champion, Provenance
from slabtrace_stream.learning.sample import LabelledStone
from slabtrace_stream.learning.schedule import YOUNG_SLABS


@dataclass(frozen=True)
class Challenger:
    """The predictions are on the held-out slabs. `objection` is None if the model may go live."""

    model: Model
    provenance: Provenance
    predictions: list[Prediction]
    running_predictions: list[Prediction]
    doubts: list[DoubtedLabel]
    objection: str | None


class Challenge:
    """`labelled` has the kinds and varieties of which the plant still has enough labelled slabs."""

    def __init__(
        self,
        stones: Sequence[LabelledStone],
        running: Champion | None,
        labelled: set[tuple[str, str]],
        catalogue: Catalogue,
    ) -> None:
        self._running, self._labelled, self._catalogue = running, labelled, catalogue
        self._labels = {stone.id: stone.variety for stone in stones}
        self._spellings = {name_key(variety): variety for _, variety in labelled}
        self._outvoted = list(label_noise.outvoted(stones))
        left_out = {doubt.slab for doubt in self._outvoted}
        self._stones = [stone for stone in stones if stone.id not in left_out]

    def run(self, image_method: str, progress: Progress | None = None) -> Challenger:
        """The steps, in order:

        1. A trial model is trained without the held-out slabs.
        2. It and the running model judge those slabs, which neither was trained on.
        3. The candidate is the same training on all the slabs. It is never scored on any of them.
        """
        running = self._running
        training, held_out = split(
            self._stones, running.provenance.trial_seen if running else TrainedOn()
        )
        trial = train(examples_of(training), image_method, progress)
        ours = [predict(trial, stone, self._spell) for stone in held_out]
        theirs = [predict(running.rival_for(s.block), s, self._spell) for s in held_out if running]
        model = train(examples_of(self._stones), image_method, progress)

        commonest = max(Counter(stone.variety for stone in self._stones).values())
        objection = gate.no_better_than_chance(model.card, commonest / len(self._stones))
        if running and not objection:
            objection = self._forgets(running, model) or gate.is_worse(
                ours, theirs, chosen=running.chosen, learns_more=self._learns_more(running, model)
            )
        provenance = Provenance(
            labels=self._labels,
            seen=TrainedOn.of(self._stones),
            trial=modelfile.dumps(trial),
            trial_seen=TrainedOn.of(training),
        )
        doubts = [*self._outvoted, *label_noise.contradicted(self._stones, model)]
        return Challenger(model, provenance, ours, theirs, doubts, objection)

    def _spell(self, name: str) -> str:
        variety = self._catalogue.by_name(name)
        return variety.name if variety else self._spellings.get(name_key(name), name)

    def _forgets(self, running: Champion, model: Model) -> str | None:
        """The loop's own model may lose a variety whose labels people have taken back."""
        lost = gate.lost_varieties(running.model.card, model.card, self._spell)
        if not running.chosen:
            lost &= self._labelled
        named = [f"{kind} of {variety}" for kind, variety in sorted(lost)]
        conditions = gate.lost_conditions(running.model.card, model.card) if running.chosen else []
        return gate.forgets([*named, *conditions])

    def _learns_more(self, running: Champion, model: Model) -> bool:
        if gate.lost_varieties(model.card, running.model.card, self._spell):
            return True
        then, now = Counter(running.provenance.labels.values()), Counter(self._labels.values())
        return not running.chosen and any(then[name] < min(now[name], YOUNG_SLABS) for name in now)
