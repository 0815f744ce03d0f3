"""The classic rule: one dictionary a class, and the smallest reconstruction error wins."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb
from slabtrace_models.vision.rocks.ksvd import ksvd, residuals
from slabtrace_models.vision.rocks.nearest import NearestClass
from slabtrace_models.vision.rocks.variants import PATCH_PX, VARIANTS, variant_patches

PATCHES_A_PHOTO = 128
MOST_PATCHES_A_CLASS = 4096
SPARSITY = 3
TOLERANCE = 0.003
_PHOTOS_AT_ONCE = 16


def sampled_patches(rgb: Rgb) -> NDArray[np.float32]:
    """A fixed scatter of patches. Each patch's four variants stand side by side."""
    patches = np.hstack(list(variant_patches(rgb).values()))
    # A stride that is prime to the rows' length spreads the sample over all columns.
    return patches[np.arange(PATCHES_A_PHOTO) * 41 % len(patches)].ravel()


class ClassDictionaries(NearestClass):
    """With several variants, their errors are averaged, each relative to its error in training."""

    def __init__(self, variants: Sequence[str] = tuple(VARIANTS)) -> None:
        self.variants = variants

    def fit(self, features: NDArray[Any], labels: NDArray[Any]) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.dictionaries_, self.usual_errors_ = [], []
        for variant in self.variants:
            patches = _patches(features, variant)
            learnt = [
                ksvd(_pooled(patches[codes == code]), sparsity=SPARSITY, tolerance=TOLERANCE)
                for code in range(len(self.classes_))
            ]
            self.dictionaries_.append(np.stack([each.dictionary for each in learnt]))
            self.usual_errors_.append(max(float(np.mean([e.rms_error for e in learnt])), 1e-6))
        return self

    def distances(self, features: NDArray[Any]) -> NDArray[np.float64]:
        total = np.zeros((len(features), len(self.classes_)))
        fitted = zip(self.variants, self.dictionaries_, self.usual_errors_, strict=True)
        for variant, dictionaries, usual_error in fitted:
            for first in range(0, len(features), _PHOTOS_AT_ONCE):
                photos = slice(first, first + _PHOTOS_AT_ONCE)
                total[photos] += (
                    _errors(_patches(features[photos], variant), dictionaries) / usual_error
                )
        return total / len(self.variants)


def _patches(features: NDArray[Any], variant: str) -> NDArray[np.float32]:
    """[photos, patches, values] of one variant."""
    ends = np.cumsum(list(VARIANTS.values()))[:-1] * PATCH_PX**2
    rows = np.asarray(features, np.float32).reshape(len(features), PATCHES_A_PHOTO, -1)
    return np.split(rows, ends, axis=2)[list(VARIANTS).index(variant)]


def _pooled(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    rows = patches.reshape(-1, patches.shape[2])
    return rows[np.random.default_rng(0).permutation(len(rows))[:MOST_PATCHES_A_CLASS]]


def _errors(patches: NDArray[np.float32], dictionaries: NDArray[np.float32]) -> NDArray[Any]:
    """Each photo's RMS error under each dictionary."""
    rows = patches.reshape(-1, patches.shape[2])
    squares = [
        np.square(residuals(rows, dictionary, SPARSITY)).reshape(len(patches), -1).mean(axis=1)
        for dictionary in dictionaries
    ]
    return np.asarray(np.sqrt(squares).T)
