"""The outline of one object on a plain backdrop, found by colour."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb

WORKING_SIDE_PX = 128
# Colour distances are in CIELAB.
MIN_TOLERANCE, MAX_TOLERANCE = 4.0, 14.0
MIN_BACKDROP_SHARE_OF_BORDER = 0.35
MIN_STONE_SHARE = 0.05
MIN_SOLIDITY = 0.75
MIN_EDGE_STEP = 1.2  # in tolerances


def stone_outline(rgb: Rgb) -> NDArray[np.float32] | None:
    """A convex polygon of (x, y) in pixels, or None where the stone fills the frame.

    Veins also stand out from a plain border, but are not solid; a lamp's glow is, but has no edge.
    """
    small = cv2.resize(rgb, (WORKING_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    corners = lab[np.ix_([0, 1, -2, -1], [0, 1, -2, -1])]
    distance = np.linalg.norm(lab - np.median(corners, axis=(0, 1)), axis=2)
    tolerance = np.clip(0.35 * np.quantile(distance, 0.95), MIN_TOLERANCE, MAX_TOLERANCE)
    border = np.concatenate([distance[0], distance[-1], distance[:, 0], distance[:, -1]])
    if np.mean(border < tolerance / 2) < MIN_BACKDROP_SHARE_OF_BORDER:
        return None
    hull = _solid_hull(distance > tolerance)
    if hull is None or not _has_edge(distance / tolerance, hull):
        return None
    outline: NDArray[np.float32] = (hull[:, 0] + 0.5) * rgb.shape[1::-1] / WORKING_SIDE_PX - 0.5
    return outline.astype(np.float32)


def _solid_hull(differs: NDArray[np.bool_]) -> NDArray[Any] | None:
    square = np.ones((3, 3), np.uint8)
    closed = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_CLOSE, square)
    solid = cv2.morphologyEx(closed, cv2.MORPH_OPEN, square)
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    largest = max(contours, key=cv2.contourArea)
    hull = cv2.convexHull(largest)
    least = max(MIN_STONE_SHARE * solid.size, MIN_SOLIDITY * cv2.contourArea(hull))
    return hull if cv2.contourArea(largest) >= least else None


def _has_edge(distance: NDArray[Any], hull: NDArray[Any]) -> bool:
    inside = cv2.fillConvexPoly(np.zeros(distance.shape, np.uint8), hull, 1)
    reach = np.ones((9, 9), np.uint8)
    within, beyond = inside > cv2.erode(inside, reach), cv2.dilate(inside, reach) > inside
    if not beyond.any():
        return False
    return bool(np.median(distance[within]) - np.median(distance[beyond]) > MIN_EDGE_STEP)
