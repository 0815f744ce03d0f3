"""Pieces on a plain backdrop, as in a scanner or a studio, where a threshold is enough."""

import cv2
import numpy as np

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation import edges
from slabtrace_models.segmentation.candidates import FittedOutline, fit_region
from slabtrace_models.segmentation.features import Features, reduced
from slabtrace_models.segmentation.polygons import (
    MIN_SOLIDITY,
    area,
    clockwise,
    is_sliver,
    resized,
    solidity,
)

SIDE_PX = 320
# In levels of any of red, green and blue.
PLAIN_LEVELS, STONE_LEVELS = 4, 12
MIN_PLAIN_SHARE_OF_BORDER = 0.7
MIN_AREA_SHARE, MIN_TOTAL_AREA_SHARE = 0.006, 0.04
MIN_EXPLAINED_SHARE, MIN_FILLED_SHARE = 0.9, 0.6
MIN_SUPPORT = 0.6


def on_plain_backdrop(rgb: Rgb, features: Features) -> list[FittedOutline]:
    """Empty unless the border is plain, and solid, sharp-edged shapes are all that differs from it.

    The veins of a white marble also differ from a plain border, but are not solid.
    """
    small = cv2.blur(reduced(rgb, SIDE_PX), (2, 2), anchor=(0, 0))
    if (backdrop := _backdrop(np.asarray(small, np.uint8))) is None:
        return []
    alike = cv2.inRange(cv2.absdiff(small, backdrop), np.zeros(3), np.full(3, float(STONE_LEVELS)))
    differs = cv2.bitwise_not(alike)
    opened = cv2.morphologyEx(differs, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    solid = [
        contour
        for contour in cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        if area(contour) > MIN_AREA_SHARE * differs.size
        and solidity(contour) > MIN_SOLIDITY
        and not is_sliver(contour, differs.shape)
    ]
    inside = cv2.drawContours(np.zeros_like(differs), solid, -1, [255], cv2.FILLED)
    explained = cv2.countNonZero(cv2.bitwise_and(inside, differs))
    if explained <= max(
        MIN_TOTAL_AREA_SHARE * differs.size,
        MIN_EXPLAINED_SHARE * cv2.countNonZero(differs),
        MIN_FILLED_SHARE * cv2.countNonZero(inside),
    ):
        return []
    found = []
    for contour in solid:
        rough = clockwise(resized(contour[:, 0] + 0.5, differs.shape[::-1], features.shape[1::-1]))
        if (fitted := fit_region(features, rough)) is None:
            curve = edges.fit_curve(features, rough, 4)
            fitted = FittedOutline(curve, edges.curve_evidence(features, curve), straight=False)
        if fitted.evidence.support >= MIN_SUPPORT:
            found.append(fitted)
    return found


def _backdrop(rgb: Rgb) -> Rgb | None:
    """The whole backdrop as the border predicts it, with a lens's falloff. None unless plain."""
    y, x = np.mgrid[-1 : 1 : rgb.shape[0] * 1j, -1 : 1 : rgb.shape[1] * 1j].astype(np.float32)
    on_border = np.maximum(abs(x), abs(y)) == 1
    border = rgb[on_border].astype(np.float32)
    near = abs(border - np.median(border, axis=0)).max(axis=1) <= 2 * STONE_LEVELS
    if near.mean() < MIN_PLAIN_SHARE_OF_BORDER:
        return None
    terms = np.dstack([np.ones_like(x), x, y, x * x, y * y])
    for _ in range(2):
        weights = np.linalg.lstsq(terms[on_border][near], border[near])[0]
        near = abs(terms[on_border] @ weights - border).max(axis=1) <= PLAIN_LEVELS
        if near.mean() < MIN_PLAIN_SHARE_OF_BORDER:
            return None
    return np.asarray((terms @ weights).clip(0, 255).round(), np.uint8)
