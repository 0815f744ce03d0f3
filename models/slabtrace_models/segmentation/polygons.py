"""Plane geometry of outlines: arrays of (x, y), with pixel centres at integers."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]

_FRACTION_BITS = 4


def signed_area(ring: Points) -> float:
    """Positive where the ring runs clockwise on the screen."""
    return float(cv2.contourArea(ring.astype(np.float32), oriented=True))


def area(ring: Points) -> float:
    return abs(signed_area(ring))


def clockwise(ring: Points) -> Points:
    return ring if signed_area(ring) >= 0 else ring[::-1]


def frame_corners(size: tuple[float, float]) -> Points:
    """The outer corners of an image of (width, height), clockwise from the top left."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * np.array(size, float) - 0.5


def transformed(points: Points, homography: NDArray[Any]) -> Points:
    return cv2.perspectiveTransform(points[None].astype(float), homography)[0]


def resized(points: Points, before: tuple[int, ...], after: tuple[int, ...]) -> Points:
    """Where points lie once their image is resized from one (width, height) to another."""
    return np.asarray((points + 0.5) * np.divide(after, before) - 0.5)


def fill(size: tuple[int, int], outline: Points, holes: Sequence[Points] = ()) -> NDArray[Any]:
    """A mask of (width, height) that is 255 inside the outline and outside the holes."""
    rings = [np.rint(ring * 2**_FRACTION_BITS).astype(np.int32) for ring in (outline, *holes)]
    return cv2.fillPoly(np.zeros(size[::-1], np.uint8), rings, [255], shift=_FRACTION_BITS)


def evenly_spaced(ring: Points, count: int) -> Points:
    closed = np.vstack([ring, ring[:1]])
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))]
    stops = np.arange(count) * along[-1] / count
    return np.column_stack([np.interp(stops, along, axis) for axis in closed.T])
