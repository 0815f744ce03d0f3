"""Fitted spectral classifiers as plain arrays: what a model file stores and the pipeline runs.

Each maps reflectance [n, bands] to scores [n, classes], and needs numpy alone.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct, field

from slabtrace_models.calibration.novelty import NoveltyDetector, fit_novelty_detector
from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.data.folds import stratified_rows
from slabtrace_models.spectra.compiled import CompiledCommittee
from slabtrace_models.spectra.kernels import Kernel
from slabtrace_models.spectra.parameters import Affine, EnsembleMember
from slabtrace_models.spectra.views import band_filter

# Beyond this many readings a model keeps only some, so training time grows in step with the data.
MAX_CENTRES = 600
CENTRES_A_CLASS = 10


class ClassNumber(Struct, frozen=True, tag=True):
    """A regression on the class's number. The nearest number wins."""

    line: Affine
    classes: int

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(-np.abs(self.line(rows) - np.arange(self.classes)))


class PairwiseSVM(Struct, frozen=True, tag=True, dict=True):
    """One SVM for each pair of classes, in libsvm's layout.

    `support` is sorted by class, with `counts` rows each. Row s of `weights` holds support
    vector s's coefficient against each class. `biases[i, j]` is for i against j.
    """

    embed: Affine
    kernel: Kernel
    support: Floats
    counts: Ints
    weights: Floats
    biases: Floats

    def __call__(self, rows: Floats) -> Floats:
        """Each class's lowest pairwise score, with the winner of libsvm's vote always on top."""
        similarity = self.kernel(self.embed(rows), self.support)
        halves = np.empty((len(self.counts), len(rows), len(self.counts)))
        for half, (block, weights) in zip(halves, self._blocks, strict=True):
            np.dot(similarity[:, block], weights, out=half)
        pairwise = halves.transpose(1, 0, 2) - halves.transpose(1, 2, 0) + self._biases
        scores: Floats = pairwise.min(axis=2)
        top = scores.max(axis=1)
        if top.min() <= 0:
            winners = (pairwise > 0).sum(axis=2).argmax(axis=1)
            scores[np.arange(len(rows)), winners] = top + 1e-6 * (top <= 0)
        return scores

    @cached_property
    def _blocks(self) -> list[tuple[slice, Floats]]:
        ends = np.cumsum(self.counts).tolist()
        blocks = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        return [(block, self.weights[block]) for block in blocks]

    @cached_property
    def _biases(self) -> Floats:
        return self.biases + np.diag(np.full(len(self.biases), np.inf))


class Committee(Struct, frozen=True, tag=True, dict=True):
    members: list[EnsembleMember]

    def __call__(self, rows: Floats) -> Floats:
        return self._compiled(rows)

    @cached_property
    def _compiled(self) -> CompiledCommittee:
        return CompiledCommittee(self.members)


Predictor = Affine | ClassNumber | PairwiseSVM | Committee


class SpectralRanker(Struct, frozen=True):
    """The detector sees the roots of the reflectance, after `bands` has averaged out its noise."""

    predictor: Predictor = field(name="machine")
    bands: Floats
    novelty_detector: NoveltyDetector = field(name="gauge")

    def scores_and_novelty(self, reflectance: Floats) -> tuple[Floats, Floats]:
        return self.predictor(reflectance), self.novelty_detector.novelty(
            _roots(reflectance.dot(self.bands))
        )


def spectral_ranker(predictor: Predictor, reflectance: Floats, labels: Ints) -> SpectralRanker:
    """A variety's readings lie along a curve, so novelty is measured from the nearest reading."""
    bands = band_filter(reflectance.shape[1], (0, 1), blur=3)
    novelty_detector = fit_novelty_detector(
        _roots(reflectance @ bands), labels, 0.002, centre_rows(labels)
    )
    return SpectralRanker(predictor, bands, novelty_detector)


def centre_rows(labels: Ints) -> Ints:
    return stratified_rows(labels, max(MAX_CENTRES, CENTRES_A_CLASS * (labels.max() + 1)))


def _roots(reflectance: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(reflectance, 0.0)))
