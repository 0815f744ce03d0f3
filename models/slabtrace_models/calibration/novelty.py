"""Novelty detection by Mahalanobis distance to the known varieties."""

from functools import cached_property

import numpy as np
from msgspec import Struct

from slabtrace_models.data.arrays import Floats, Ints

# Beyond this many features only their variances are estimated, not their covariances.
MAX_CORRELATED_FEATURES = 256


class NoveltyDetector(Struct, frozen=True, dict=True):
    """Mahalanobis distance to the nearest anchor, under the pooled within-class covariance."""

    centre: Floats
    whitener: Floats
    anchors: Floats

    def novelty(self, features: Floats) -> Floats:
        """The log of the squared distance."""
        white = _whiten(features - self.centre, self.whitener)
        directions, squares = self._expanded
        beyond = white.dot(directions)
        beyond += squares
        return np.asarray(np.log(np.abs(beyond.min(axis=1) + np.vecdot(white, white)) + 1e-3))

    @cached_property
    def _expanded(self) -> tuple[Floats, Floats]:
        """The anchors' share in |a - b|² = a·a - 2 a·b + b·b."""
        return np.ascontiguousarray(-2 * self.anchors.T), np.vecdot(self.anchors, self.anchors)


def fit_novelty_detector(
    features: Floats, labels: Ints, shrinkage: float, rows: Ints | None = None
) -> NoveltyDetector:
    """The anchors are the class means, or else the given `rows`."""
    centre = features.mean(axis=0)
    means = class_means(features, labels)
    within = features - means[labels]
    if features.shape[1] > MAX_CORRELATED_FEATURES:
        variances = within.var(axis=0) + shrinkage * features.var(axis=0)
        whitener = 1 / np.sqrt(variances + 0.1 * variances.mean() + 1e-12)
    else:
        whitener = whitening(within, shrinkage, floor=1e-4 * float(features.var(axis=0).mean()))
    anchors = means if rows is None else features[rows]
    return NoveltyDetector(centre, whitener, _whiten(anchors - centre, whitener))


def class_means(features: Floats, labels: Ints) -> Floats:
    """Every label from zero to the highest must occur."""
    counts = np.bincount(labels)
    sums = np.add.reduceat(features[np.argsort(labels, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(sums / counts[:, None])


def whitening(deviations: Floats, shrinkage: float, floor: float = 0.0) -> Floats:
    """The matrix that gives the deviations unit covariance, once that is shrunk to a sphere."""
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(deviations))
    variances = np.maximum(variances, 0)
    shrunk = (1 - shrinkage) * variances + shrinkage * variances.mean() + floor + 1e-14
    matrix: Floats = axes / np.sqrt(shrunk)
    return matrix


def _whiten(deviations: Floats, whitener: Floats) -> Floats:
    return deviations.dot(whitener) if whitener.ndim == 2 else deviations * whitener
