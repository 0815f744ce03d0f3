"""The default method's head: a kernel discriminant that is fair to a variety of few images.

The mean of n images lies further from new stone than the variety does, by 1/n of an image's own
squared deviation. In thousands of dimensions that would decide verdicts, so it is taken off.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular
from sklearn.base import BaseEstimator, ClassifierMixin

from slabtrace_models.calibration.novelty import class_means
from slabtrace_models.vision.auto.blocks import FAST_BLOCKS

Array = NDArray[Any]
Blocks = tuple[tuple[float, ...], ...]

# Keeps the kernel matrix invertible where images are copies of each other.
JITTER = 1e-4
MIN_SHRINKAGE, MAX_SHRINKAGE = 0.05, 2.0
MAX_LEFT_OUT = 256
# Plain tuples, which a model file can hold.
DEFAULT_BLOCKS = tuple(map(tuple, FAST_BLOCKS.values()))


class Discriminant(ClassifierMixin, BaseEstimator):
    """The kernel is exp(`gamma` · (cosine - 1)), to at most `landmarks` of the training images.

    The scatter within varieties is shrunk to a sphere, by `prior` over the number of images.
    `blocks` has the size and the weight of each block of features.
    """

    def __init__(
        self,
        gamma: float = 0.25,
        prior: float = 150,
        landmarks: int = 2048,
        blocks: Blocks = DEFAULT_BLOCKS,
    ) -> None:
        self.blocks = blocks
        self.gamma = gamma
        self.prior = prior
        self.landmarks = landmarks

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.mean_ = class_means(X, labels).mean(axis=0).astype(np.float32)
        self.gain_ = _block_gains(X.var(axis=0), self.blocks)
        unit = self._unit(X)
        chosen = _in_turn(labels)[: self.landmarks]
        self.landmarks_ = unit[chosen].astype(np.float16)
        self._landmarks = _normalised(self.landmarks_.astype(np.float32))
        kernel = self._kernel(unit)
        root = cholesky(kernel[chosen] + JITTER * np.eye(len(chosen)), lower=True).astype("f4")
        points = solve_triangular(root, kernel.T, lower=True).T
        directions, self.intercept_ = self._discriminants(points, labels, chosen)
        self.coef_ = solve_triangular(root.T, directions)
        return self

    def decision_function(self, X: Array) -> Array:
        return self._scores(self._kernel(self._unit(X)))

    def predict(self, X: Array) -> Array:
        return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])

    def novelty(self, X: Array) -> Array:
        """High where no variety scores well, and no single training image is alike."""
        kernel = self._kernel(self._unit(X))
        nearest_cosine = 1 + np.log(kernel.max(axis=1)) / self.gamma
        return np.asarray(-self._scores(kernel).max(axis=1) - nearest_cosine)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_landmarks"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Landmarks are stored in half precision, which is slow to multiply."""
        self.__dict__.update(state)
        if "landmarks_" in state:
            self._landmarks = _normalised(self.landmarks_.astype(np.float32))

    def _unit(self, X: Array) -> Array:
        return _normalised((np.asarray(X, np.float32) - self.mean_) * self.gain_)

    def _kernel(self, unit: Array) -> Array:
        return np.asarray(np.exp(self.gamma * (unit @ self._landmarks.T - 1)))

    def _scores(self, kernel: Array) -> Array:
        return np.asarray(kernel @ self.coef_ + self.intercept_)

    def _discriminants(self, points: Array, labels: Array, chosen: Array) -> tuple[Array, Array]:
        """Linear discriminants [dimensions, varieties], and their intercepts."""
        means = class_means(points, labels).astype(np.float32)
        within, centre, counts = points - means[labels], means.mean(axis=0), np.bincount(labels)
        means -= centre
        scatter = within.T @ within
        spread = np.trace(scatter) / len(points) + 0.01 * np.sum(means**2) / len(means) + 1e-6
        shrinkage = np.clip(self.prior / len(points), MIN_SHRINKAGE, MAX_SHRINKAGE)
        scatter[np.diag_indices_from(scatter)] += shrinkage * spread
        factor = cho_factor(scatter)
        directions = cho_solve(factor, means.T).astype(float)
        lengths = np.einsum("cd,dc->c", means, directions)
        # A landmark keeps all of its deviation, and another image only what the landmarks span.
        deviations = np.zeros(len(points))
        for rows in (chosen, np.setdiff1d(np.arange(len(points)), chosen)):
            deviations[rows] = _new_deviation(factor, within[rows], counts[labels[rows]])
        excess = np.bincount(labels, deviations) / counts**2
        gains, offsets = _by_distance_and_angle(lengths, excess)
        return directions * gains, offsets - centre @ directions * gains


def _by_distance_and_angle(lengths: Array, excess: Array) -> tuple[Array, Array]:
    """Gains and offsets that turn products with the varieties' means into scores of about 1.

    `lengths` are the means' squared distances from their centre, `excess` of which is noise.
    By distance alone, an odd photo falls to the varieties near the centre. So the score is the
    mean of that one and of a score by angle, in which all varieties lie equally far out.
    """
    true = np.maximum(lengths - excess, 0.1 * lengths) + 1e-9
    stretch = np.sqrt(true.mean() / true)
    noise_in_centre = (excess - excess.mean()) / len(excess)
    scale = 2 * (lengths.mean() + 1e-9)
    return (1 + stretch) / scale, (stretch * noise_in_centre - (lengths - excess) / 2) / scale


def _new_deviation(factor: Any, within: Array, counts: Array) -> float:
    """The squared Mahalanobis deviation to expect of a new image, by leaving images out in turn."""
    rows = np.flatnonzero(counts > 1)[:: 1 + len(within) // MAX_LEFT_OUT]
    if not len(rows):
        return 0.0
    leverages = np.sum(within[rows].T * cho_solve(factor, within[rows].T), axis=0)
    leverages *= counts[rows] / (counts[rows] - 1)
    return float(np.mean(leverages / np.maximum(1 - leverages, 1e-3)))


def _block_gains(variances: Array, blocks: Blocks) -> Array:
    sizes, weights = map(np.array, zip(*blocks, strict=True))
    totals = np.add.reduceat(variances, np.cumsum(sizes) - sizes)
    return np.repeat(np.sqrt(weights / (totals + 1e-6)), sizes).astype(np.float32)


def _normalised(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12))


def _in_turn(labels: Array) -> Array:
    """The rows in an order that takes one of each variety in turn, from all over its images."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    ranks = np.empty(len(labels), int)
    for label in range(labels.max() + 1):
        own = shuffled[labels[shuffled] == label]
        ranks[own] = np.arange(len(own))
    return np.argsort(ranks, kind="stable")
