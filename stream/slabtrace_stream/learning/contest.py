"""Trains a candidate and puts it through the gate. It reads and writes nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from slabtrace.catalogue import Catalogue
from slabtrace.learning import DoubtedLabel
from slabtrace.names import name_key
from slabtrace_models import modelfile
from slabtrace_models.lessons import Progress
from slabtrace_models.model import Model
from slabtrace_models.training import train
from slabtrace_stream.learning import doubts, gate
from slabtrace_stream.learning.archive import Pedigree, Running
from slabtrace_stream.learning.exam import Answer, answer, lead
from slabtrace_stream.learning.holdout import Seen, examples_of, split
from slabtrace_stream.learning.sample import Stone
from slabtrace_stream.learning.schedule import YOUNG_SLABS

_FRESH_CHECKED = 300


@dataclass(frozen=True)
class Candidate:
    model: Model
    pedigree: Pedigree
    answers: list[Answer]
    running_answers: list[Answer]
    doubts: list[DoubtedLabel]
    objection: str | None


class Contest:
    """`taught` has the kinds and varieties of which the plant still has enough labelled slabs."""

    def __init__(
        self,
        stones: Sequence[Stone],
        running: Running | None,
        taught: set[tuple[str, str]],
        catalogue: Catalogue,
    ) -> None:
        self._running, self._taught, self._catalogue = running, taught, catalogue
        self._labels = {stone.id: stone.variety for stone in stones}
        self._spellings = {name_key(variety): variety for _, variety in taught}
        self._outvoted = list(doubts.outvoted(stones))
        left_out = {doubt.slab for doubt in self._outvoted}
        self._stones = [stone for stone in stones if stone.id not in left_out]
        seen = running.pedigree.trial_seen if running else Seen()
        self._training, self._exam = split(self._stones, seen)

    def run(self, progress: Progress | None = None) -> Candidate:
        """The steps, in order:

        1. A trial is trained without the held-out slabs, and it and the running model judge them.
        2. If it passes, the training is repeated with those slabs, so that no block goes unlearnt.
        3. That model is the candidate, unless it does worse on them than the trial did.
        """
        model = trial = train(examples_of(self._training), progress=progress)
        seen = Seen.of(self._training)
        pedigree = Pedigree(labels=self._labels, seen=seen, trial_seen=seen)
        ours, theirs = self._answers(trial), self._running_answers()
        objection = self._examine(trial, ours, theirs)
        studied = trial
        if objection is None:
            studied = train(examples_of(self._stones), progress=progress)
            commonest = max(Counter(stone.variety for stone in self._stones).values())
            objection = gate.unproven(studied.card, commonest / len(self._stones))
            points, noise = lead(self._answers(studied), ours)
            if points >= -noise and not self._forgets(studied):
                model = studied
                pedigree.seen, pedigree.trial = Seen.of(self._stones), modelfile.dumps(trial)
        doubted = [*self._outvoted, *doubts.contradicted(self._stones, studied)]
        return Candidate(model, pedigree, ours, theirs, doubted, objection)

    def _spell(self, name: str) -> str:
        variety = self._catalogue.by_name(name)
        return variety.name if variety else self._spellings.get(name_key(name), name)

    def _answers(self, model: Model) -> list[Answer]:
        return [answer(model, stone, self._spell) for stone in self._exam]

    def _running_answers(self) -> list[Answer]:
        if (running := self._running) is None:
            return []
        return [answer(running.rival_for(s.block), s, self._spell) for s in self._exam]

    def _examine(self, trial: Model, ours: list[Answer], theirs: list[Answer]) -> str | None:
        if (running := self._running) is None:
            return gate.guesses(ours)
        learns_more = self._learns_more(running, trial)
        return (
            self._forgets(trial)
            or gate.guesses(ours)
            or self._noisy_labels(running, ours)
            or gate.is_worse(ours, theirs, chosen=running.chosen, learns_more=learns_more)
        )

    def _noisy_labels(self, running: Running, ours: list[Answer]) -> str | None:
        known = set(map(self._spell, running.model.card.varieties))
        before = running.pedigree.labels
        fresh = [s for s in self._stones if s.variety in known and before.get(s.id) != s.variety]
        some = fresh[:: 1 + len(fresh) // _FRESH_CHECKED]
        theirs = [answer(running.model, stone, self._spell) for stone in some]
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

    def _learns_more(self, running: Running, trial: Model) -> bool:
        if gate.lost_varieties(trial.card, running.model.card, self._spell):
            return True
        then, now = Counter(running.pedigree.labels.values()), Counter(self._labels.values())
        return not running.chosen and any(then[name] < min(now[name], YOUNG_SLABS) for name in now)
