"""Seeded randomness: whatever has the same name comes out the same, in any order of asking."""

import hashlib

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]


def seeded_rng(*name: object) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(name).encode()).digest()[:16]))


def smooth_noise(rng: np.random.Generator, shape: tuple[int, int], scale_px: float) -> Field:
    """A field with a deviation near 1, whose features are about `scale_px` across."""
    coarse = rng.standard_normal([int(side / scale_px) + 2 for side in shape], dtype=np.float32)
    return enlarged(coarse, shape) * np.float32(1.15)


def enlarged(field: Field, shape: tuple[int, int]) -> Field:
    return np.asarray(cv2.resize(field, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
