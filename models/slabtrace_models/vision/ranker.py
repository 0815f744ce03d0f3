"""An image method's fitted head as a ranker, and as bytes (skops, never pickle)."""

import zipfile
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct, field

from slabtrace.errors import BadInput
from slabtrace_models.calibration.novelty import NoveltyDetector, fit_novelty_detector
from slabtrace_models.data.arrays import Floats, Ints

# The only types that a model file may name, beyond those that skops itself trusts.
TRUSTED_TYPES = [
    "slabtrace_models.vision.auto.head.Discriminant",
    "slabtrace_models.vision.gems.classifiers.GemClassifier",
    "slabtrace_models.vision.gems.forest.FlatForest",
    "slabtrace_models.vision.gems.svm.OneVersusRestSVM",
    "slabtrace_models.vision.gems.transfer.LastLayer",
    "slabtrace_models.vision.rocks.dictionaries.ClassDictionaries",
    "slabtrace_models.vision.rocks.signature.NearestSignature",
]


class Head:
    """Keeps the bytes that it was loaded from, so that a model's version survives a round trip."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @cached_property
    def stored(self) -> bytes:
        import skops.io

        return bytes(skops.io.dumps(self.estimator, compression=zipfile.ZIP_DEFLATED))

    @classmethod
    def load(cls, stored: bytes) -> "Head":
        import skops.io

        try:
            head = cls(skops.io.loads(stored, trusted=TRUSTED_TYPES))
        except Exception as error:  # skops passes on whatever a changed library raises.
            raise BadInput(f"its classifier for frames cannot be loaded: {error}") from None
        head.stored = stored
        return head

    def scores(self, features: Floats) -> Floats:
        if not hasattr(self.estimator, "decision_function"):
            # A forest gives exact zeros, which mean "under one tree in a hundred", not "never".
            return np.asarray(np.log(self.estimator.predict_proba(features) + 0.01), dtype=float)
        scores = np.asarray(self.estimator.decision_function(features), dtype=float)
        return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores

    def summary(self, features: Floats) -> Floats:
        """The features in which distances mean something."""
        transform = getattr(self.estimator, "transform", np.asarray)
        return np.asarray(transform(features), dtype=float)


class ImageRanker(Struct, frozen=True):
    """`novelty_detector` is None where the head has a `novelty` of its own."""

    head: Head
    novelty_detector: NoveltyDetector | None = field(name="gauge")

    def scores_and_novelty(self, features: Floats) -> tuple[Floats, Floats]:
        if self.novelty_detector is None:
            return self.head.scores(features), np.asarray(self.head.estimator.novelty(features))
        return self.head.scores(features), self.novelty_detector.novelty(
            self.head.summary(features)
        )


def fit_image_ranker(estimator: Any, features: Floats, labels: Ints) -> ImageRanker:
    head = Head(estimator.fit(features, labels))
    if hasattr(estimator, "novelty"):
        return ImageRanker(head, None)
    return ImageRanker(head, fit_novelty_detector(head.summary(features), labels, shrinkage=0.2))
