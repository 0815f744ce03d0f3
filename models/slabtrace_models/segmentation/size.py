"""A piece's size, true area and largest rectangle, in a scan of known scale."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace.records import Geometry
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.polygons import (
    Points,
    as_points,
    fill,
    side_lengths,
    sides,
    simplified,
)

# The rectangle is sought on a grid of so many cells along the piece, first coarse and then fine.
COARSE_CELLS, FINE_CELLS = 120, 900
SIDES_TRIED = 6
TURNS_TRIED_DEGREES = (0, -1, 1, -2.5, 2.5)


def measure(piece: Piece, mm_per_pixel: float) -> Geometry | None:
    """None unless the stone's edges are seen all round. The camera looks straight at the face."""
    if not piece.edges_seen:
        return None
    _, around, _ = cv2.minAreaRect(piece.outline.astype(np.float32))

    def in_mm(size_px: Any) -> tuple[float, float]:
        return round(max(size_px) * mm_per_pixel, 1), round(min(size_px) * mm_per_pixel, 1)

    return Geometry(
        size_mm=in_mm(around),
        area_m2=round(piece.area_px * mm_per_pixel**2 / 1e6, 6),
        usable_mm=in_mm(largest_rectangle(piece.outline, piece.holes)),
        outline=as_points(piece.outline),
    )


def largest_rectangle(outline: Points, holes: tuple[Points, ...] = ()) -> tuple[float, float]:
    """The sides of the largest that lies inside the outline and clear of the holes.

    It is sought along the outline's longest sides and its enclosing rectangle, as a saw would cut.
    """
    _, around, degrees = cv2.minAreaRect(outline.astype(np.float32))
    rough = simplified(outline, 0.01 * max(around))
    longest = sides(rough)[np.argsort(-side_lengths(rough))[:SIDES_TRIED]]
    x, y = (longest[:, 1] - longest[:, 0]).T
    turns = [*np.add(degrees, TURNS_TRIED_DEGREES), *np.degrees(np.arctan2(y, x))]
    rings = (outline, *holes)
    turns.sort(key=lambda turn: -np.prod(_largest_at(rings, turn, COARSE_CELLS)))
    fine = (_largest_at(rings, turn, FINE_CELLS) for turn in {degrees, *turns[:2]})
    return max(fine, key=lambda size: size[0] * size[1])


def _largest_at(rings: tuple[Points, ...], degrees: float, cells: int) -> tuple[float, float]:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = [ring @ [[cosine, -sine], [sine, cosine]] for ring in rings]
    origin, extent = turned[0].min(axis=0), np.ptp(turned[0], axis=0).clip(1e-6)
    cell = extent / cells
    outline, *holes = ((ring - origin) / cell for ring in turned)
    # The grid's points are tested, so a rectangle over n of them is n - 1 cells long.
    columns, rows = _largest_block(fill((cells + 1, cells + 1), outline, holes) > 0)
    return float(max(columns - 1, 0) * cell[0]), float(max(rows - 1, 0) * cell[1])


def _largest_block(mask: NDArray[np.bool_]) -> tuple[int, int]:
    """The columns and rows of the largest upright block of True.

    Row by row, each column keeps the height of the run that ends there, and how far that run can
    be widened to the left and to the right.
    """
    count = mask.shape[1]
    index = np.arange(count)
    starts = np.maximum.accumulate(np.where(mask, 0, index + 1), axis=1)
    ends = np.minimum.accumulate(np.where(mask, count, index)[:, ::-1], axis=1)[:, ::-1]
    height, left, right = np.zeros(count, int), np.zeros(count, int), np.full(count, count)
    best = 0, 0
    for row, start, end in zip(mask, starts, ends, strict=True):
        height = (height + 1) * row
        left = np.maximum(left, start) * row
        right = np.where(row, np.minimum(right, end), count)
        areas = height * (right - left)
        if areas[at := areas.argmax()] > best[0] * best[1]:
            best = int(right[at] - left[at]), int(height[at])
    return best
