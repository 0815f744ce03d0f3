"""The homography that sets a piece square.

A sawn piece is taken for a rectangle, whose proportions follow from its corners and a usual focal
length (Zhang and He, "Whiteboard scanning and image enhancement", 2007). Any other is only turned.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.polygons import (
    Points,
    area,
    clockwise,
    enclosing_quadrilateral,
    frame_corners,
    side_lengths,
)

# In units of the photo's longer side: from a phone's main camera to a long lens.
FOCAL_LENGTHS = (0.7, 0.85, 1.0, 1.2, 1.6, 2.5)
MAX_SKEW_DEGREES = 8
# A side of the enclosing quadrilateral is an edge if this share of it runs along the outline.
# A polygon may have lost a corner to the saw; a curved outline must be nearly straight.
MIN_EDGE_SHARE, MIN_CURVED_EDGE_SHARE = 0.3, 0.75
MAX_POLYGON_POINTS = 8
EDGE_TOLERANCE = 0.008  # of the quadrilateral's mean side
MAX_FORESHORTENING = 2.5
MIN_RECTANGULARITY = 0.85


class Rectification(NamedTuple):
    """`homography` maps the photo's pixels to those of a face of `size` (width, height)."""

    homography: NDArray[Any]
    size: tuple[float, float]
    from_edges: bool


def rectify(outline: Points, photo_size: tuple[int, int], edges_seen: bool) -> Rectification:
    corners = _sawn_corners(outline) if edges_seen else None
    size = None if corners is None else _rectangle_size(corners, photo_size)
    from_edges = size is not None
    if corners is None or size is None:
        corners = _from_top_left(_bounding_box(outline))
        width, height = np.maximum(side_lengths(corners)[:2], 1)
        size = float(width), float(height)
    homography = cv2.getPerspectiveTransform(
        corners.astype(np.float32), frame_corners(size).astype(np.float32)
    )
    return Rectification(homography, size, from_edges)


def _bounding_box(outline: Points) -> Points:
    """Turned with the outline if that is about as square as a slab, and otherwise upright."""
    turned = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
    if area(outline) >= MIN_RECTANGULARITY * area(turned):
        return np.asarray(turned)
    return np.asarray(frame_corners(np.ptp(outline, axis=0)) + outline.min(axis=0) + 0.5)


def _sawn_corners(outline: Points) -> Points | None:
    """The enclosing quadrilateral, if each of its sides is an edge of the piece."""
    if (corners := enclosing_quadrilateral(outline)) is None:
        return None
    corners = _from_top_left(corners)
    tolerance = EDGE_TOLERANCE * side_lengths(corners).mean()
    ring = outline.astype(np.float32)
    least = MIN_EDGE_SHARE if len(outline) <= MAX_POLYGON_POINTS else MIN_CURVED_EDGE_SHARE
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        stops = np.linspace(start, end, 20)
        gaps = np.abs([cv2.pointPolygonTest(ring, stop, True) for stop in stops.tolist()])
        if np.mean(gaps < tolerance) < least:
            return None
    return corners


def _rectangle_size(corners: Points, photo_size: tuple[int, int]) -> tuple[float, float] | None:
    """The size of the rectangle that has these corners in a photo, or None if none has."""
    centred = (corners - np.divide(photo_size, 2)) / max(photo_size)
    square = frame_corners((1, 1)).astype(np.float32)
    axes = cv2.getPerspectiveTransform(square, centred.astype(np.float32))[:, :2]
    in_space = np.array([axes * [[1], [1], [focal]] for focal in FOCAL_LENGTHS])
    lengths = np.linalg.norm(in_space, axis=1)
    skews = np.abs(np.prod(in_space, axis=2).sum(axis=1)) / lengths.prod(axis=1)
    # Seen nearly from above, every focal length fits, and the usual one is the best guess.
    best = np.argmin(skews + 0.03 * np.abs(np.log(FOCAL_LENGTHS)))
    if skews[best] > np.sin(np.radians(MAX_SKEW_DEGREES)):
        return None
    zooms = side_lengths(corners).reshape(2, 2).mean(axis=0) / lengths[best]
    if zooms.max() > MAX_FORESHORTENING * zooms.min():
        return None
    width, height = lengths[best] * zooms.max()
    return float(width), float(height)


def _from_top_left(corners: Points) -> Points:
    """Clockwise, and in the order that turns the piece least."""
    corners = clockwise(corners.astype(float))
    sides = np.roll(corners, -1, axis=0) - corners
    first = np.argmin(np.abs(np.arctan2(sides[:, 1], sides[:, 0])))
    return np.roll(corners, -first, axis=0)
