"""Rotation-invariant uniform local binary patterns (Ojala et al., 2002)."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.vision.gems.segmented import SegmentedPhoto

# Whole-number weights of this size times a grey level are exact in float32, so a neighbour that
# equals the centre is never lost to rounding.
_WEIGHT_SCALE = 2**16


def lbp_histogram(stone: SegmentedPhoto, points: int, radius: int) -> NDArray[np.float64]:
    """The share of each pattern in the masked photo. As in the paper, the backdrop counts."""
    codes = lbp_codes(stone.grey, points, radius)
    counts = cv2.calcHist([codes], [0], None, [points + 2], [0, points + 2])
    return np.asarray(counts, np.float64).ravel() / codes.size


def lbp_codes(grey: NDArray[np.uint8], points: int, radius: int) -> NDArray[np.uint8]:
    """For each pixel, how many neighbours are at least as bright; points + 1 if not in one run."""
    ones, changes = np.zeros_like(grey), np.zeros_like(grey)
    previous = None
    for kernel in _neighbour_minus_centre(points, radius):
        rise = cv2.filter2D(grey, -1, kernel, delta=1, borderType=cv2.BORDER_CONSTANT)
        bit = (rise > 0).view(np.uint8)
        ones += bit
        if previous is not None:
            changes += bit ^ previous
        previous = bit
    return np.asarray(np.maximum(ones, (changes > 2).view(np.uint8) * np.uint8(points + 1)))


@cache
def _neighbour_minus_centre(points: int, radius: int) -> list[NDArray[np.float32]]:
    """One filter for each point on the circle, which it interpolates bilinearly."""
    offsets = np.arange(-radius, radius + 1)
    kernels = []
    for angle in 2 * np.pi * np.arange(points) / points:
        down = np.maximum(1 - abs(offsets + radius * np.sin(angle)), 0)
        across = np.maximum(1 - abs(offsets - radius * np.cos(angle)), 0)
        kernel = np.round(np.outer(down, across) * _WEIGHT_SCALE)
        kernel[radius, radius] -= kernel.sum()
        kernels.append(kernel.astype(np.float32))
    return kernels
