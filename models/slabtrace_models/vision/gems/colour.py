"""The paper's colour features."""

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.vision.gems.segmented import SegmentedPhoto, Space

_KMEANS_PIXELS = 20_000
_KMEANS_ROUNDS = 30
# The stone's cluster is the one with the larger sum of these channels.
_BRIGHTNESS = {"rgb": [1, 1, 1], "hsv": [1, 1, 0], "lab": [1, 0, 0]}


def histogram(stone: SegmentedPhoto, space: Space, bins: int) -> NDArray[np.float64]:
    """The share of the stone's pixels in each of bins³ colour cells."""
    counts = cv2.calcHist([stone.colours(space)], [0, 1, 2], stone.mask, [bins] * 3, [0, 256] * 3)
    cells = np.asarray(counts, np.float64).ravel()
    return cells / max(float(cells.sum()), 1)


def kmeans_colour(stone: SegmentedPhoto, space: Space) -> NDArray[np.float64]:
    """The centre, from 0 to 1, of the brighter of two clusters in the masked photo."""
    step = int(np.ceil(np.sqrt(stone.mask.size / _KMEANS_PIXELS)))
    mask = stone.mask[::step, ::step]
    masked = SegmentedPhoto(stone.rgb[::step, ::step] * mask[..., None], mask)
    pixels = masked.colours(space).reshape(-1, 3).astype(np.float32) / 255
    brightness = pixels @ _BRIGHTNESS[space]
    if np.ptp(brightness) == 0:
        return np.asarray(pixels.mean(axis=0), np.float64)
    # Starting from the dark and bright halves makes the result repeatable.
    start = (brightness > brightness.mean()).astype(np.int32)[:, None]
    stop = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, _KMEANS_ROUNDS, 1e-4)
    centres = cv2.kmeans(pixels, 2, start, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
    return np.asarray(centres[np.argmax(centres @ _BRIGHTNESS[space])], np.float64)
