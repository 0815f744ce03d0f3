"""The paper's rule: a photo's own four reconstruction errors go to the nearest class mean."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from slabtrace_models.data.images import Rgb
from slabtrace_models.vision.rocks.ksvd import ksvd
from slabtrace_models.vision.rocks.nearest import NearestClass
from slabtrace_models.vision.rocks.variants import VARIANTS, variant_patches


def error_signature(rgb: Rgb, trials: int, tolerance: float) -> NDArray[np.float64]:
    """For each variant, the RMS error of a dictionary learnt on this photo: a mean of trials."""
    errors = [
        [ksvd(patches, tolerance=tolerance, seed=trial).rms_error for trial in range(trials)]
        for patches in variant_patches(rgb).values()
    ]
    return np.asarray(np.mean(errors, axis=1))


class NearestSignature(NearestClass):
    """Euclidean distance. The variants' errors differ in unit, so each is standardised."""

    def __init__(self, variants: Sequence[str] = tuple(VARIANTS)) -> None:
        self.variants = variants

    def fit(self, features: NDArray[Any], labels: NDArray[Any]) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        errors = self._chosen(features)
        self.scale_ = np.maximum(errors.std(axis=0), 1e-9)
        self.means_ = np.stack([errors[codes == c].mean(axis=0) for c in range(codes.max() + 1)])
        return self

    def distances(self, features: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(cdist(self._chosen(features) / self.scale_, self.means_ / self.scale_))

    def _chosen(self, features: NDArray[Any]) -> NDArray[np.float64]:
        columns = [list(VARIANTS).index(name) for name in self.variants]
        return np.asarray(features, np.float64)[:, columns]
