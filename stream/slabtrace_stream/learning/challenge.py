"""Trains a candidate and puts it through the gate. It reads and writes nothing."""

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
from slabtrace_stream.learning.holdout_metrics import Prediction, accuracy_difference, predict
from slabtrace_stream.learning.provenance import Champion, Provenance
from slabtrace_stream.learning.sample import LabelledStone
from slabtrace_stream.learning.schedule import YOUNG_SLABS

_FRESH_CHECKED = 300


@dataclass(frozen=True)
class Challenger:
    model: Model
    provenance: Provenance
    answers: list[Prediction]
    running_answers: list[Prediction]
    doubts: list[DoubtedLabel]
    objection: str | None


class Challenge:
    """`taught` has the kinds and varieties of which the plant still has enough labelled slabs."""

    def __init__(
        self,
        stones: Sequence[LabelledStone],
        running: Champion | None,
        taught: set[tuple[str, str]],
        catalogue: Catalogue,
    ) -> None:
        self._running, self._taught, self._catalogue = running, taught, catalogue
        self._labels = {stone.id: stone.variety for stone in stones}
        self._spellings = {name_key(variety): variety for _, variety in taught}
        self._outvoted = list(label_noise.outvoted(stones))
        left_out = {doubt.slab for doubt in self._outvoted}
        self._stones = [stone for stone in stones if stone.id not in left_out]
        seen = running.provenance.trial_seen if running else TrainedOn()
        self._training, self._exam = split(self._stones, seen)

    def run(self, progress: Progress | None = None) -> Challenger:
        """The steps, in order:

        1. A trial is trained without the held-out slabs, and it and the running model judge them.
        2. If it passes, the training is repeated with those slabs, so that no block goes unlearnt.
        3. That model is the candidate, unless it does worse on them than the trial did.
        """
        model = trial = train(examples_of(self._training), progress=progress)
        seen = TrainedOn.of(self._training)
        provenance = Provenance(labels=self._labels, seen=seen, trial_seen=seen)
        ours, theirs = self._answers(trial), self._running_answers()
        objection = self._examine(trial, ours, theirs)
        studied = trial
        if objection is None:
            studied = train(examples_of(self._stones), progress=progress)
            commonest = max(Counter(stone.variety for stone in self._stones).values())
            objection = gate.unproven(studied.card, commonest / len(self._stones))
            points, noise = accuracy_difference(self._answers(studied), ours)
            if points >= -noise and not self._forgets(studied):
                model = studied
                provenance.seen, provenance.trial = (
                    TrainedOn.of(self._stones),
                    modelfile.dumps(trial),
                )
        doubted = [*self._outvoted, *label_noise.contradicted(self._stones, studied)]
        return Challenger(model, provenance, ours, theirs, doubted, objection)

    def _spell(self, name: str) -> str:
        variety = self._catalogue.by_name(name)
        return variety.name if variety else self._spellings.get(name_key(name), name)

    def _answers(self, model: Model) -> list[Prediction]:
        return [predict(model, stone, self._spell) for stone in self._exam]

    def _running_answers(self) -> list[Prediction]:
        if (running := self._running) is None:
            return []
        return [predict(running.rival_for(s.block), s, self._spell) for s in self._exam]

    def _examine(
        self, trial: Model, ours: list[Prediction], theirs: list[Prediction]
    ) -> str | None:
        if (running := self._running) is None:
            return gate.guesses(ours)
        learns_more = self._learns_more(running, trial)
        return (
            self._forgets(trial)
            or gate.guesses(ours)
            or self._noisy_labels(running, ours)
            or gate.is_worse(ours, theirs, chosen=running.chosen, learns_more=learns_more)
        )

    def _noisy_labels(self, running: Champion, ours: list[Prediction]) -> str | None:
        known = set(map(self._spell, running.model.card.varieties))
        before = running.provenance.labels
        fresh = [s for s in self._stones if s.variety in known and before.get(s.id) != s.variety]
        some = fresh[:: 1 + len(fresh) // _FRESH_CHECKED]
        theirs = [predict(running.model, stone, self._spell) for stone in some]
        held = set(fresh)
        return gate.noisy_labels(
            [each for each in theirs if each.best],
            [each for each, stone in zip(ours, self._exam, strict=True) if stone in held],
        )

    def _forgets(self, model: Model) -> str | None:
        """The loop's own model may lose a variety whose labels people have taken back."""
        if (running := self._running) is None:
            return None
        lost = gate.lost_varieties(running.model.card, model.card, self._spell)
        if not running.chosen:
            lost &= self._taught
        named = [f"{kind} of {variety}" for kind, variety in sorted(lost)]
        conditions = gate.lost_conditions(running.model.card, model.card) if running.chosen else []
        return gate.forgets([*named, *conditions])

    def _learns_more(self, running: Champion, trial: Model) -> bool:
        if gate.lost_varieties(trial.card, running.model.card, self._spell):
            return True
        then, now = Counter(running.provenance.labels.values()), Counter(self._labels.values())
        return not running.chosen and any(then[name] < min(now[name], YOUNG_SLABS) for name in now)
