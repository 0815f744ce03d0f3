"""Colour and grain at each pixel. All are logarithms, so a shadow changes only the lightness."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb

Features = NDArray[Any]

WORKING_SIDE_PX = 640
LIGHTNESS, RED_GREEN, YELLOW_BLUE, FINE_GRAIN, COARSE_GRAIN = range(5)
COLOUR, GRAIN = slice(0, 3), slice(3, 5)
# The least difference in each channel that is more than noise and JPEG's rounding.
NOISE_FLOOR = np.array([0.008, 0.003, 0.004, 0.08, 0.1], np.float32)
# The least difference in each channel that tells two materials apart.
MATERIAL_UNITS = np.array([0.04, 0.006, 0.01, 0.1, 0.15], np.float32)
# A shadow leaves at least half of the light.
MAX_SHADOW_DEPTH = 0.6

# Added to levels before the logarithm, which would otherwise magnify the noise of black stone.
BLACK_LEVEL = 30
_LEAST_CONTRAST = 0.004
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)
_OPPONENTS = np.array([[0.3, 0.5, 0.2], [1, -1, 0], [0.5, 0.5, -1]], np.float32)


def reduced(pixels: NDArray[Any], max_side: float) -> NDArray[Any]:
    """No side of the result exceeds `max_side`. A smaller image is returned as it is."""
    scale = max_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    width, height = (max(1, round(side * scale)) for side in pixels.shape[1::-1])
    # Averaging by area is slow at ratios that are not whole, and needless below a ratio of two.
    if (whole := int(1 / scale)) > 1:
        kept = tuple(max(1, side // whole) for side in pixels.shape[1::-1])
        pixels = cv2.resize(pixels, kept, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


def pixel_features(rgb: Rgb) -> Features:
    """[rows, columns, 5], at no more than WORKING_SIDE_PX."""
    small = reduced(rgb, WORKING_SIDE_PX)
    size = small.shape[1::-1]
    colour = cv2.transform(cv2.LUT(small, _LOG_LEVELS), _OPPONENTS)
    lightness = cv2.extractChannel(colour, LIGHTNESS)
    sharp = cv2.LUT(reduced(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 2 * max(size)), _LOG_LEVELS)
    fine = cv2.resize(cv2.absdiff(sharp, cv2.blur(sharp, (5, 5))), size)
    coarse = cv2.absdiff(cv2.blur(lightness, (2, 2)), cv2.blur(lightness, (6, 6)))
    return cv2.merge([colour, _grain(fine, 3), _grain(coarse, 5)])


def sampled(image: NDArray[Any], places: NDArray[Any]) -> NDArray[Any]:
    """The image at a 2-D array of (x, y). Beyond its border, the border's values go on."""
    x, y = cv2.split(places.astype(np.float32))
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def differs_by_light(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.bool_]:
    """For rows of features: whether more or less light on one material would explain the change."""
    # The black level makes colour and grain fade in the dark, by this factor.
    fade = np.divide(
        *(1 - BLACK_LEVEL / np.exp(f[:, :1]).clip(BLACK_LEVEL + 3) for f in (other, one))
    )
    expected = np.hstack([one[:, 1:3] * fade, one[:, GRAIN] + np.log(fade)])
    material = np.linalg.norm((other[:, 1:] - expected) / MATERIAL_UNITS[1:], axis=1)
    light = np.abs(other[:, LIGHTNESS] - one[:, LIGHTNESS])
    return np.asarray((light < MAX_SHADOW_DEPTH) & (material < 3 + 10 * light))


def octaves(plane: NDArray[Any], count: int) -> list[NDArray[Any]]:
    """The Laplacian pyramid, finest band first."""
    bands = []
    for _ in range(count):
        halved = cv2.pyrDown(plane)
        bands.append(plane - cv2.pyrUp(halved, dstsize=plane.shape[::-1]))
        plane = halved
    return bands


def _grain(detail: NDArray[Any], window: int) -> NDArray[Any]:
    """The opening removes the thin ridge of detail that an edge makes, and keeps its place."""
    square = np.ones((2 * window + 1,) * 2, np.uint8)
    contrast = cv2.morphologyEx(cv2.blur(detail, (window, window)), cv2.MORPH_OPEN, square)
    return cv2.log(contrast + _LEAST_CONTRAST)
