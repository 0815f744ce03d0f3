"""Fuses the scores of the measurements of a slab and its ancestors."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from slabtrace.storage.facts import Fact, Reading
from slabtrace.verdicts import Rank, Score, Verdict
from slabtrace_models.calibration.conditions import with_finish
from slabtrace_models.inference.fusion import fuse
from slabtrace_stream.ledger.rules.inheritance import Line
from slabtrace_stream.ledger.rules.status import Finding
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

RUNNERS_UP = 3
_NOTHING = Finding(Verdict(), frozenset())


def models_in(line: Line) -> set[str | None]:
    """The versions that scored a line; None stands for a measurement that none has seen."""
    return {fact.score.model if fact.score else None for stone in line for fact in stone}


class EvidenceFuser:
    """Fuses scores. Siblings share most of their evidence, so each result is remembered."""

    def __init__(self, unit: UnitOfWork) -> None:
        self._unit = unit
        self._found: dict[tuple[str, tuple[Score, ...], tuple[Score, ...]], Finding] = {}
        # By the identity of a line, which is kept here so that no other can take it.
        self._lines: dict[tuple[int, str], tuple[Line, list[Finding]]] = {}
        self._spellings: dict[str, tuple[frozenset[str], dict[str, str]]] = {}

    def findings(self, line: Line, model: str | None) -> list[Finding]:
        """One for each stone alone and one for it with its ancestors. The last is on them all."""
        if not (line and model):
            return [_NOTHING]
        if (key := (id(line), model)) not in self._lines:
            self._lines[key] = line, list(self._findings(line, model))
        return self._lines[key][1]

    def _findings(self, line: Line, model: str) -> Iterator[Finding]:
        so_far: list[Fact] = []
        for stone in line:
            if so_far:
                yield self._weigh(stone, model)
            so_far += stone
            yield self._weigh(so_far, model)

    def _weigh(self, facts: Sequence[Fact], model: str) -> Finding:
        spectra: list[Score] = []
        frames: list[Score] = []
        card = self._unit.cards[model]
        for fact in facts:
            if (score := fact.score) is not None and score.model == model:
                is_reading = isinstance(fact.message, Reading)
                if finish := getattr(fact.message, "finish", None):
                    score = with_finish(card.spectra if is_reading else card.frames, score, finish)
                (spectra if is_reading else frames).append(score)
        key = model, tuple(spectra), tuple(frames)
        if key not in self._found:
            self._found[key] = self._respelt(fuse(card, spectra, frames), model)
        return self._found[key]

    def _respelt(self, verdict: Verdict, model: str) -> Finding:
        if model not in self._spellings:
            names = {v: self._unit.spellings.variety(v) for v in self._unit.cards[model].varieties}
            changed = any(old != new for old, new in names.items())
            self._spellings[model] = frozenset(names.values()), names if changed else {}
        known, names = self._spellings[model]
        if names:
            verdict = replace(
                verdict,
                ranking=[Rank(names[rank.variety], rank.probability) for rank in verdict.ranking],
                plausible=verdict.plausible and [names[name] for name in verdict.plausible],
                shortlist=[names[name] for name in verdict.shortlist],
            )
        return Finding(verdict, known)
