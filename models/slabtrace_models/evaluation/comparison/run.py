"""Scores a method's ranking alone: one fit a split, with no calibration."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from time import process_time
from typing import cast

import numpy as np

from slabtrace.errors import BadInput
from slabtrace_models.data.arrays import Floats
from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.evaluation.protocols import Protocol, Split
from slabtrace_models.training.training_set import FramesTrainingSet, Progress
from slabtrace_models.vision.method import BlankFrame, ImageMethod
from slabtrace_models.vision.rocks.families import families_of
from slabtrace_models.vision.rocks.measures import Measures, by_class, by_family, mean_of


@dataclass(frozen=True)
class Result:
    """Times are CPU seconds over all splits, and leave out the features, which are cached."""

    method: str
    accuracy: float
    top5: float
    train_s: float
    test_s: float
    measures: Measures
    families: list[Measures]
    varieties: list[Measures]


def score_method(
    method: str, protocol: Protocol, families: Mapping[str, str], progress: Progress
) -> Result:
    """A blank test photo counts as wrong."""
    truth = [example.variety for split in protocol.splits for example in split.test]
    runs = [_run(method, split, progress) for split in protocol.splits]
    rankings = [ranking for own, _, _ in runs for ranking in own]
    varieties = by_class(truth, [ranking[0] if ranking else "" for ranking in rankings])
    measures = mean_of("all", varieties)
    return Result(
        method=method,
        accuracy=measures.plain_accuracy,
        top5=fmean(variety in ranking for variety, ranking in zip(truth, rankings, strict=True)),
        train_s=sum(train_s for _, train_s, _ in runs),
        test_s=sum(test_s for _, _, test_s in runs),
        measures=measures,
        families=by_family(varieties, families_of(set(truth), families)),
        varieties=varieties,
    )


def _run(method: str, split: Split, progress: Progress) -> tuple[list[list[str]], float, float]:
    """Each test photo's five best varieties, and the seconds of training and of testing."""
    if not all(isinstance(one.sample, Picture) for one in split.training + split.test):
        raise BadInput("compare takes images only; for spectra use `slabtrace evaluate`")
    training_set = FramesTrainingSet(split.training, method, progress)
    described = [_features(training_set.image_method, example) for example in split.test]
    features = [row for row in described if row is not None]
    if not features:
        raise BadInput(f"every test image is blank, such as {split.test[0].name}")
    started = process_time()
    head = training_set.fit(np.arange(len(training_set.labels)), training_set.labels).head
    trained = process_time()
    best = iter(np.argsort(-head.scores(np.stack(features)), axis=1, kind="stable")[:, :5])
    tested = process_time()
    rankings = [
        [] if row is None else [training_set.varieties[n] for n in next(best)] for row in described
    ]
    return rankings, trained - started, tested - trained


def _features(method: ImageMethod, example: Example) -> Floats | None:
    try:
        return method.describe(cast(Picture, example.sample).read())
    except BlankFrame:
        return None
    except BadInput as error:
        raise BadInput(f"cannot test on {example.name}: {error}") from None
