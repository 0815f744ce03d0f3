"""Scores a model on held-out slabs, each judged from all its measurements as on the line."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import sqrt
from typing import NamedTuple

from slabtrace.learning import HoldoutMetrics
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.inference.model import Model
from slabtrace_stream.learning.sample import LabelledStone

# By (right, sure). A sure and wrong verdict ships the wrong stone, so it costs most.
POINTS = {(True, True): 3, (True, False): 2, (False, False): 0, (False, True): -6}
# Standard deviations within which two equal models end four times in five.
NOISE = 1.28


class Prediction(NamedTuple):
    """`best` is None where the model could score none of the stone's measurements."""

    declared: str
    block: str
    best: str | None
    sure: bool

    @property
    def right(self) -> bool:
        return self.best == self.declared


class AccuracyDifference(NamedTuple):
    """By how many points one model is ahead of another, and how many of those luck could give."""

    points: int
    noise: float


def predict(model: Model, stone: LabelledStone, spell: Callable[[str], str]) -> Prediction:
    """`spell` gives the plant's name for one of the model's."""
    spectra, frames = model.score_curves(stone.curves), model.score_pictures(stone.pictures)
    verdict = fuse(model.card, spectra, frames)
    best = verdict.best and spell(verdict.best)
    return Prediction(stone.variety, stone.block, best, verdict.status == "identified")


def accuracy_difference(
    ours: Sequence[Prediction], theirs: Sequence[Prediction]
) -> AccuracyDifference:
    gaps = [
        POINTS[one.right, one.sure] - POINTS[other.right, other.sure]
        for one, other in zip(ours, theirs, strict=True)
    ]
    return AccuracyDifference(sum(gaps), NOISE * sqrt(sum(gap * gap for gap in gaps)))


def holdout_metrics(predictions: Sequence[Prediction]) -> HoldoutMetrics | None:
    if not predictions:
        return None
    pairs = Counter((each.declared, each.best) for each in predictions)
    varieties = sorted({name for pair in pairs for name in pair if name})
    return HoldoutMetrics(
        slabs=len(predictions),
        blocks=len({each.block for each in predictions}),
        accuracy=sum(each.right for each in predictions) / len(predictions),
        identified=sum(each.right and each.sure for each in predictions) / len(predictions),
        wrong=sum(each.sure and not each.right for each in predictions) / len(predictions),
        varieties=varieties,
        confusion=[[pairs[declared, best] for best in varieties] for declared in varieties],
    )
