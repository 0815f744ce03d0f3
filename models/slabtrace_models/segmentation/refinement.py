"""Places a chosen outline on the stone's edge to a fraction of a pixel, for measuring."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation.candidates import MAX_SIDES, FittedOutline
from slabtrace_models.segmentation.edges import along_curve, along_side, strip_of
from slabtrace_models.segmentation.features import WORKING_SIDE_PX, reduced
from slabtrace_models.segmentation.polygons import (
    Points,
    area,
    clockwise,
    corners_of,
    fill,
    resized,
    side_lengths,
    sides,
    simplified,
)

Array = NDArray[Any]

# In the features' pixels.
REACH_PX, TRACE_REACH_PX, GROUND_BAND_PX, STRAIGHT_PX, MIN_SIDE_PX = 3, 16, 6, 1.6, 20
# An outline fits where its edge has at least this share of its usual steepness.
MIN_RELATIVE_STEEPNESS = 0.35
# Shares of an outline that fit. A traced one must do better than the one that it replaces.
FULL_FIT, MIN_FIT, MIN_GAIN = 0.95, 0.85, 0.04
# Stone differs from an even ground by this many times the ground's own variation.
MIN_CONTRAST_TO_VARIATION = 3.0
MIN_CONTRAST_LEVELS = 6
CURVE_TOLERANCE_PX = 0.6

_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15))


def refine(rgb: Rgb, found: FittedOutline, *, hole: bool = False) -> Points:
    """The outline in the pixels of `rgb`, from one in the features' pixels."""
    small = reduced(rgb, WORKING_SIDE_PX)
    ring, straight = found.outline, found.straight
    fit = _fitting_share(small, ring)
    traced = None if fit > FULL_FIT or found.evidence.frame_share else _traced(small, ring, hole)
    if traced is not None and _fitting_share(small, traced) > max(fit + MIN_GAIN, MIN_FIT):
        corners = simplified(traced, STRAIGHT_PX)
        lines = sides(corners)[side_lengths(corners) > MIN_SIDE_PX]
        polygon = corners_of(lines) if 3 <= len(lines) <= MAX_SIDES else None
        straight = polygon is not None and _fitting_share(small, polygon) > FULL_FIT
        ring = polygon if straight and polygon is not None else traced
    reach = round(REACH_PX * rgb.shape[1] / small.shape[1])
    ring = _sharpen(rgb, resized(ring, small.shape[1::-1], rgb.shape[1::-1]), straight, reach)
    return ring if straight else simplified(ring, CURVE_TOLERANCE_PX)


def _fitting_share(rgb: Rgb, ring: Points) -> float:
    _, _, steepness = _edge_offsets(rgb, *along_curve(ring), 1)
    fitting = steepness > MIN_RELATIVE_STEEPNESS * np.median(steepness)
    return float(fitting.mean())


def _traced(rgb: Rgb, ring: Points, hole: bool) -> Points | None:
    """The contour of a threshold near the ring. None unless the ground beside it is even."""
    inside = fill((rgb.shape[1], rgb.shape[0]), ring)
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 3)
    depth = depth - cv2.distanceTransform(cv2.bitwise_not(inside), cv2.DIST_L2, 3)
    into_stone = -depth if hole else depth
    ground = rgb[(into_stone < -GROUND_BAND_PX) & (into_stone > -2 * GROUND_BAND_PX)]
    near_stone = (into_stone > GROUND_BAND_PX) & (into_stone < 2 * GROUND_BAND_PX)
    if not len(ground) or not near_stone.any():
        return None
    colour = np.median(ground, axis=0)
    variation = np.quantile(np.linalg.norm(ground - colour, axis=1), 0.85)
    near = np.abs(depth) < TRACE_REACH_PX
    distance = np.zeros(depth.shape)
    distance[near] = np.linalg.norm(rgb[near] - colour, axis=1)
    contrast = np.median(distance[near_stone])
    if contrast < MIN_CONTRAST_TO_VARIATION * variation + MIN_CONTRAST_LEVELS:
        return None
    is_stone = np.where(near, distance > max(2 * variation, 0.15 * contrast), into_stone > 0)
    # Closing fills the dents that crystals of the ground's colour would make.
    stone = cv2.morphologyEx(cv2.medianBlur(is_stone.astype(np.uint8), 3), cv2.MORPH_CLOSE, _DISC)
    mask = 1 - stone if hole else stone
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    traced = max(contours, key=area)[:, 0].astype(float) if contours else None
    return (
        clockwise(traced) if traced is not None and 0.8 < area(traced) / area(ring) < 1.25 else None
    )


def _sharpen(rgb: Rgb, ring: Points, straight: bool, reach: int) -> Points:
    """Moves an outline, in the pixels of `rgb`, to the steepest colour gradient within `reach`."""
    if not straight:
        points, normals = along_curve(ring)
        offsets, _, _ = _edge_offsets(rgb, points, normals, reach)
        neighbours = [np.roll(offsets, shift) for shift in range(-3, 4)]
        return np.asarray(points + np.median(neighbours, axis=0)[:, None] * normals)
    lines = []
    for start, end in sides(ring):
        points, normals = along_side(start, end)
        offsets, clear, _ = _edge_offsets(rgb, points, normals, reach)
        if clear.mean() > 0.5:
            along = np.linspace(0, 1, len(points))[clear]
            # The Theil-Sen line, which a few stray samples do not move.
            half = len(along) // 2
            rises, runs = (v[-half:] - v[:half] for v in (offsets[clear], along))
            slope = np.median(rises / runs)
            first = np.median(offsets[clear] - slope * along)
            points = points[[0, -1]] + np.array([[first], [first + slope]]) * normals[0]
        lines.append(points[[0, -1]])
    corners = corners_of(np.array(lines))
    return ring if corners is None else corners


def _edge_offsets(
    rgb: Rgb, points: Points, normals: Points, reach: int
) -> tuple[Array, Array, Array]:
    """How far out the edge is from each point, whether it stands out, and how steep it is."""
    strip = cv2.GaussianBlur(
        strip_of(rgb, points, normals, reach + 3).astype(np.float32), (3, 5), 0
    )
    slopes = np.linalg.norm(strip[:, 2:] - strip[:, :-2], axis=2)
    rows, peaks = np.arange(len(points)), slopes[:, 2:-2].argmax(axis=1) + 2
    before, at, after = (slopes[rows, peaks + shift] for shift in (-1, 0, 1))
    between = 0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-3)
    clear = (at > 2 * np.quantile(slopes, 0.25, axis=1) + 2) & (at >= np.maximum(before, after))
    return np.where(clear, peaks + between - reach - 2, 0), clear, at
