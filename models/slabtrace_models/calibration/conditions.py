"""Tracks the finishes and wetness that a model was trained on, and so may score."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from msgspec.structs import replace

from slabtrace.names import name_key
from slabtrace.verdicts import Score
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import KindCard, SurfaceCondition
from slabtrace_models.data.samples import Example

# What training examples are taken to be when they state no finish.
USUAL_FINISH = "polished"
# A state is scored when it was seen for this share of the varieties that the commonest state was.
# A few missing ones must not silence it: they are never named or ruled out in that state.
COVERAGE = 0.8


@lru_cache(maxsize=256)
def _finish_key(finish: str | None) -> str | None:
    return name_key((finish or "").replace("-", " ").replace("_", " ")) or None


def conditions_of(examples: Iterable[Example]) -> list[SurfaceCondition]:
    seen: defaultdict[tuple[str | None, bool], set[str]] = defaultdict(set)
    for example in examples:
        sample = example.sample
        seen[None, sample.wet].add(example.variety)
        seen[_finish_key(sample.finish) or USUAL_FINISH, sample.wet].add(example.variety)
    varieties: set[str] = set().union(*seen.values())
    most = max(len(names) for (finish, _), names in seen.items() if finish)
    return [
        SurfaceCondition(finish=finish, wet=wet, unseen=sorted(varieties - seen[finish, wet]))
        for finish, wet in sorted(seen, key=lambda state: (state[1], state[0] or ""))
        if len(seen[finish, wet]) >= COVERAGE * most
    ]


def find_condition(card: KindCard, finish: str | None, wet: bool) -> int | str:
    """The index of the card's condition, or else the reason for no score."""
    key = _finish_key(finish)
    for index, condition in enumerate(card.conditions):
        if condition.finish == key and condition.wet == wet:
            return index
    return f"the model has not learnt its varieties as {describe(finish, wet)}"


def with_finish(card: KindCard | None, score: Score, finish: str | None) -> Score:
    """The score as if its measurement, where it stated no finish, had stated this one.

    A stone's label may give its finish, and may arrive after its measurements were scored.
    """
    if card is None or not finish or not score.evidence:
        return score
    tag = evidence.tag_of(score.evidence)
    scored_as = card.conditions[tag // 2]
    if scored_as.finish is not None:
        return score
    condition = find_condition(card, finish, scored_as.wet)
    if isinstance(condition, str):
        return Score(score.model, unscored=condition)
    return replace(score, evidence=evidence.retagged(score.evidence, 2 * condition + tag % 2))


def describe(finish: str | None, wet: bool) -> str:
    return " ".join(filter(None, ["wet" if wet else "dry", finish, "stone"]))
