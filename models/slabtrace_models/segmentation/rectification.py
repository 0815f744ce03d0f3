"""The homography that sets a piece square.

A sawn piece is taken for a rectangle, whose proportions follow from its corners and a usual focal
length (Zhang and He, "Whiteboard scanning and image enhancement", 2007). Any other is only turned.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.polygons import Points, clockwise, evenly_spaced, frame_corners

# In units of the photo's longer side: from a phone's main camera to a long lens.
FOCAL_LENGTHS = (0.7, 0.85, 1.0, 1.2, 1.6, 2.5)
MAX_SKEW_DEGREES = 8
# A side of the enclosing quadrilateral is an edge if this share of it runs along the outline.
MIN_EDGE_SHARE = 0.3
EDGE_TOLERANCE = 0.008  # of the quadrilateral's mean side
MAX_FORESHORTENING = 2.5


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
        corners = _from_top_left(cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32))))
        width, height = np.maximum(_side_lengths(corners)[:2], 1)
        size = float(width), float(height)
    homography = cv2.getPerspectiveTransform(
        corners.astype(np.float32), frame_corners(size).astype(np.float32)
    )
    return Rectification(homography, size, from_edges)


def _sawn_corners(outline: Points) -> Points | None:
    """The enclosing quadrilateral, if each of its sides is an edge of the piece."""
    hull = cv2.convexHull(outline.astype(np.float32))
    if len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2)
    if len(corners) != 4:
        return None
    corners = _from_top_left(corners)
    tolerance = EDGE_TOLERANCE * _side_lengths(corners).mean()
    ring = outline.astype(np.float32)
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        stops = evenly_spaced(np.array([start, end]), 40)[:20]
        gaps = np.abs([cv2.pointPolygonTest(ring, stop, True) for stop in stops.tolist()])
        if np.mean(gaps < tolerance) < MIN_EDGE_SHARE:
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
    zooms = _side_lengths(corners).reshape(2, 2).mean(axis=0) / lengths[best]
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


def _side_lengths(corners: Points) -> NDArray[Any]:
    return np.asarray(np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1))
