"""Where the stone lies in a frame that also shows a plain belt or backdrop."""

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.images import Rgb

WORKING_SIDE_PX = 128
BACKDROP_TOLERANCE = 14.0  # CIELAB distance
MIN_BACKDROP_SHARE_OF_BORDER = 0.6
MIN_STONE_SHARE = 0.02
MIN_SOLIDITY = 0.75


def stone_outline(rgb: Rgb) -> NDArray[np.float32] | None:
    """A convex polygon of (x, y) in pixels, or None where the stone fills the frame.

    Veins and specks also stand out from a plain border, but unlike a stone they are not solid.
    """
    height, width = rgb.shape[:2]
    small = cv2.resize(rgb, (WORKING_SIDE_PX,) * 2, interpolation=cv2.INTER_AREA)
    lab = cv2.cvtColor(small.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    distance = np.linalg.norm(lab - np.median(_border(lab), axis=0), axis=2)
    if np.mean(_border(distance) < BACKDROP_TOLERANCE / 2) < MIN_BACKDROP_SHARE_OF_BORDER:
        return None
    differs = (distance > BACKDROP_TOLERANCE).astype(np.uint8)
    solid = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    largest = max(contours, key=cv2.contourArea)
    hull = cv2.convexHull(largest)
    area = cv2.contourArea(largest)
    if area < max(MIN_STONE_SHARE * solid.size, MIN_SOLIDITY * cv2.contourArea(hull)):
        return None
    return ((hull[:, 0] + 0.5) * [width, height] / WORKING_SIDE_PX).astype(np.float32)


def _border(image: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
