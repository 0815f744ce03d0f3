"""Grey-level co-occurrence (Haralick et al., 1973). Pairs that touch the backdrop are left out."""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import entr
from skimage.feature import graycoprops

from slabtrace_models.vision.gems.segmented import SegmentedPhoto

Floats = NDArray[np.float64]

GLCM_PROPERTIES = ("correlation", "dissimilarity", "energy", "ASM", "contrast", "homogeneity")
_LEVELS = np.arange(256)
_PAIRS = {
    0: (np.s_[:, :-1], np.s_[:, 1:]),
    45: (np.s_[:-1, :-1], np.s_[1:, 1:]),
    90: (np.s_[:-1, :], np.s_[1:, :]),
    135: (np.s_[:-1, 1:], np.s_[1:, :-1]),
}


def cooccurrence(stone: SegmentedPhoto, angle_deg: int = 0) -> Floats:
    """The symmetric 256 x 256 matrix of neighbouring grey levels, summing to 1."""
    here, there = _PAIRS[angle_deg]
    both = np.minimum(stone.mask[here], stone.mask[there])
    if not both.any():
        return np.outer(_LEVELS == 0, _LEVELS == 0).astype(np.float64)
    pair = [stone.grey[here], stone.grey[there]]
    counts = np.asarray(cv2.calcHist(pair, [0, 1], both, [256] * 2, [0, 256] * 2), np.float64)
    return (counts + counts.T) / (2 * float(counts.sum()))


def glcm_property(stone: SegmentedPhoto, name: str) -> Floats:
    return np.ravel(graycoprops(cooccurrence(stone)[..., None, None], name))


def haralick(stone: SegmentedPhoto) -> Floats:
    """Haralick's first 13 measures, averaged over four directions."""
    measures: Floats = np.mean([haralick_measures(cooccurrence(stone, a)) for a in _PAIRS], axis=0)
    return measures


def haralick_measures(matrix: Floats) -> Floats:
    """f1 to f13 of a symmetric co-occurrence matrix, with entropies in bits."""
    levels = np.arange(len(matrix))
    marginal = matrix.sum(axis=0)
    sums = _shares_by(np.add.outer(levels, levels), matrix)
    gaps = _shares_by(abs(np.subtract.outer(levels, levels)), matrix)
    mean, variance = _moments(marginal)
    entropy, marginal_entropy = _entropy_bits(matrix), _entropy_bits(marginal)
    shared_bits = max(2 * marginal_entropy - entropy, 0)  # the neighbours' mutual information
    return np.array(
        [
            np.vdot(matrix, matrix),
            gaps @ levels**2,
            (levels @ matrix @ levels - mean**2) / variance if variance > 1e-12 else 1,
            variance,
            gaps @ (1 / (1 + levels**2)),
            *_moments(sums),
            _entropy_bits(sums),
            entropy,
            _moments(gaps)[1],
            _entropy_bits(gaps),
            -shared_bits / marginal_entropy if marginal_entropy > 1e-12 else 0,
            np.sqrt(1 - np.exp(-2 * shared_bits)),
        ]
    )


def _shares_by(values: NDArray[np.intp], matrix: Floats) -> Floats:
    return np.asarray(np.bincount(values.ravel(), matrix.ravel()), np.float64)


def _moments(shares: Floats) -> tuple[float, float]:
    values = np.arange(len(shares))
    mean = shares @ values
    return float(mean), float(shares @ (values - mean) ** 2)


def _entropy_bits(shares: Floats) -> float:
    return float(entr(shares[shares > 0]).sum() / np.log(2))
