"""Covers glare on a polished face with stone from elsewhere on that face."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

GRID = 48
# The halo ends where the face is this share of the way from its usual level to white.
HALO = 0.15
MAX_SHARE = 0.4
SHIFTS = ((0.5, 0.5), (0.5, 0.0), (0.0, 0.5))


def without_glare(rgb: NDArray[Any], mask: NDArray[Any]) -> NDArray[Any]:
    """The variety lies in the texture, so it does not matter where on the face that is from."""
    glare = _glare(rgb, mask)
    if not 0 < glare.mean() <= MAX_SHARE:
        return rgb
    unusable = glare | (cv2.resize(mask, (GRID, GRID), interpolation=cv2.INTER_AREA) < 128)
    shift = min(SHIFTS, key=lambda each: np.sum(glare & _rolled(unusable, each)))
    weights = cv2.resize(cv2.blur(glare.astype(np.float32), (3, 3)), mask.shape[::-1])
    return cv2.blendLinear(_rolled(rgb, shift), np.ascontiguousarray(rgb), weights, 1 - weights)


def _glare(rgb: NDArray[Any], mask: NDArray[Any]) -> NDArray[np.bool_]:
    """On a coarse grid: the bright region around the brightest cell."""
    level = cv2.blur(
        cv2.resize(rgb, (GRID, GRID), interpolation=cv2.INTER_AREA).min(axis=2), (3, 3)
    )
    on_stone = cv2.resize(mask, (GRID, GRID), interpolation=cv2.INTER_AREA) > 127
    usual = np.median(level[on_stone]) if on_stone.any() else 255
    bright = on_stone & (level > usual + HALO * (255 - usual))
    _, regions = cv2.connectedComponents(bright.astype(np.uint8))
    glare = bright & (regions == regions.flat[np.argmax(level * on_stone)])
    return cv2.dilate(glare.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _rolled(pixels: NDArray[Any], shift: tuple[float, float]) -> NDArray[Any]:
    return np.roll(pixels, np.multiply(shift, pixels.shape[:2]).astype(int), axis=(0, 1))
