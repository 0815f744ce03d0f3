"""Plane geometry of outlines: arrays of (x, y), with pixel centres at integers."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]

# No piece fills less of its convex hull.
MIN_SOLIDITY = 0.65
MAX_POINTS = 64

_FRACTION_BITS = 4
_SLIVER_SHARE = 0.05


def signed_area(ring: Points) -> float:
    """Positive where the ring runs clockwise on the screen."""
    return float(cv2.contourArea(ring.astype(np.float32), oriented=True))


def area(ring: Points) -> float:
    return abs(signed_area(ring))


def solidity(ring: Points) -> float:
    return area(ring) / max(area(cv2.convexHull(ring.astype(np.float32))), 1e-9)


def clockwise(ring: Points) -> Points:
    return ring if signed_area(ring) >= 0 else ring[::-1]


def frame_corners(size: tuple[float, float]) -> Points:
    """The outer corners of an image of (width, height), clockwise from the top left."""
    return np.asarray(np.multiply([[0, 0], [1, 0], [1, 1], [0, 1]], size) - 0.5)


def transformed(points: Points, homography: NDArray[Any]) -> Points:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(float), homography)[0])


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


def perimeter(ring: Points) -> float:
    return float(cv2.arcLength(ring.astype(np.float32), closed=True))


def sides(ring: Points) -> Points:
    """[sides, 2 ends, (x, y)]."""
    return np.stack([ring, np.roll(ring, -1, axis=0)], axis=1)


def side_lengths(ring: Points) -> NDArray[Any]:
    return np.asarray(np.linalg.norm(np.roll(ring, -1, axis=0) - ring, axis=1))


def is_oblong(ring: Points) -> bool:
    """Whether it has four sides, and opposite ones of about one length."""
    if len(ring) != 4:
        return False
    opposite = side_lengths(ring).reshape(2, 2)
    return bool((opposite.min(axis=0) > 0.75 * opposite.max(axis=0)).all())


def simplified(ring: Points, tolerance: float) -> Points:
    return cv2.approxPolyDP(ring.astype(np.float32), tolerance, closed=True)[:, 0].astype(float)


def as_points(ring: Points) -> tuple[tuple[float, float], ...]:
    """At most MAX_POINTS of a ring, rounded."""
    tolerance = 0.5
    while len(ring) > MAX_POINTS:
        ring, tolerance = simplified(ring, tolerance), 1.5 * tolerance
    return tuple((x, y) for x, y in ring.round(1).tolist())


def enclosing_quadrilateral(ring: Points) -> Points | None:
    hull = cv2.convexHull(ring.astype(np.float32))
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2) if len(hull) >= 4 else hull
    return clockwise(corners.astype(float)) if len(corners) == 4 else None


def corners_of(lines: Points, min_sine: float = 0.2) -> Points | None:
    """Where each of a ring of lines meets the one before it, or None if two run nearly alike."""
    starts, spans = lines[:, 0], lines[:, 1] - lines[:, 0]
    directions = spans / np.linalg.norm(spans, axis=1)[:, None].clip(1e-9)
    normals = np.roll(directions, 1, axis=0)[:, ::-1] * [1, -1]
    sines = (directions * normals).sum(axis=1)
    if np.abs(sines).min() < min_sine:
        return None
    gaps = ((np.roll(starts, 1, axis=0) - starts) * normals).sum(axis=1)
    return np.asarray(starts + (gaps / sines)[:, None] * directions)


def is_sliver(ring: Points, photo_shape: tuple[int, ...]) -> bool:
    """As narrow as a joint, a beam or the gap between two boards."""
    return min(cv2.minAreaRect(ring.astype(np.float32))[1]) < _SLIVER_SHARE * max(photo_shape)


def clipped(ring: Points, size: tuple[int, int]) -> Points:
    """The part of a ring that lies in an image of (width, height), by Sutherland and Hodgman."""
    for axis in (0, 1):
        for sign, limit in ((-1, -0.5), (1, size[axis] - 0.5)):
            beyond = sign * (ring[:, axis] - limit)
            if (beyond <= 0).all() or (beyond > 0).all():
                continue
            kept = []
            for (start, end), here, there in zip(
                sides(ring), beyond, np.roll(beyond, -1), strict=True
            ):
                if here <= 0:
                    kept.append(start)
                if here * there < 0:
                    kept.append(start + (end - start) * here / (here - there))
            ring = np.array(kept)
    return ring
