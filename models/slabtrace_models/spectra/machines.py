"""Fitted spectral classifiers as plain arrays: what a model file stores and the pipeline runs.

Each maps reflectance [n, bands] to scores [n, classes], and needs numpy alone.
"""

from functools import cached_property

import numpy as np
from msgspec import Struct

from slabtrace_models.arrays import Floats, Ints
from slabtrace_models.novelty import Gauge
from slabtrace_models.spectra.kernels import Kernel

# Keeps the logarithm of a black stone's noise from swamping its signal.
LOG_OFFSET = 0.02


class Affine(Struct, frozen=True, tag=True):
    matrix: Floats
    offset: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.matrix + self.offset


class ClassNumber(Struct, frozen=True, tag=True):
    """A regression on the class's number. The nearest number wins."""

    line: Affine
    classes: int

    def __call__(self, rows: Floats) -> Floats:
        return -np.abs(self.line(rows) - np.arange(self.classes))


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
        """Each class's worst duel, with the winner of libsvm's vote always on top."""
        similarity = self.kernel(self.embed(rows), self.support)
        halves = np.empty((len(self.counts), len(rows), len(self.counts)))
        for half, (block, weights) in zip(halves, self._blocks, strict=True):
            np.dot(similarity[:, block], weights, out=half)
        duels = halves.transpose(1, 0, 2) - halves.transpose(1, 2, 0) + self._biases
        scores: Floats = duels.min(axis=2)
        top = scores.max(axis=1)
        if top.min() <= 0:
            winners = (duels > 0).sum(axis=2).argmax(axis=1)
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


class OnLogs(Struct, frozen=True, tag=True):
    machine: Affine

    def __call__(self, rows: Floats) -> Floats:
        return self.machine(logarithm(rows))


Machine = Affine | ClassNumber | PairwiseSVM | OnLogs


class SpectralRanker(Struct, frozen=True):
    machine: Machine
    gauge: Gauge

    def look(self, reflectance: Floats) -> tuple[Floats, Floats]:
        return self.machine(reflectance), self.gauge.novelty(logarithm(reflectance))


def logarithm(reflectance: Floats) -> Floats:
    return np.log(np.maximum(reflectance, 0) + LOG_OFFSET)
