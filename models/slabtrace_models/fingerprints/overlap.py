"""Where a matched piece lies on a photo's stone: within it, over its edge, or all of it."""

from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.alignment import Warp
from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.photos import GreyPhoto, PieceImage
from slabtrace_models.fingerprints.verification import Comparison
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.polygons import area

CLEARLY_LARGER = 1.5  # a ratio of areas
# The least share of a piece that must lie on the stone. A stone that is not clearly larger may be
# a part of the piece, whereas a larger one may just be cropped by its photo.
MIN_INSIDE, _MIN_INSIDE_LARGER = 0.9, 0.6
_SAME_AREA = 0.1  # the relative difference within which a piece is all of a stone
_SAME_CENTRE = 0.08  # of the stone's side


class Fit(NamedTuple):
    """A piece found on a photo.

    Attributes:
        outline: The piece's, in the pixels of the photo's file.
        stone: The stone in the photo on which it lies.
        share: The piece's area over that stone's.
        inside: The share of the piece that lies on that stone.
    """

    outline: Array
    stone: Piece
    share: float
    inside: float
    whole: bool
    score: float


def fit_of(piece: PieceImage, photo: GreyPhoto, warp: Warp, comparison: Comparison) -> Fit | None:
    """None if the piece reaches too far past the stone to have come from it."""
    outline = photo.to_original(warp(piece.outline))
    stones = (
        s for s in photo.scene.pieces if _share_inside(outline, s.outline) > _MIN_INSIDE_LARGER
    )
    stone = next(stones, photo.frame)
    share = area(outline) / area(stone.outline)
    inside = _share_inside(outline, stone.outline)
    offset = np.linalg.norm(centre_of(outline) - centre_of(stone.outline))
    whole = abs(share - 1) < _SAME_AREA and offset < _SAME_CENTRE * np.sqrt(area(stone.outline))
    # Two close-ups of one place are the same view however they are turned.
    whole &= inside >= MIN_INSIDE or (piece.source.fills_frame and stone.fills_frame)
    needed = _MIN_INSIDE_LARGER if share * CLEARLY_LARGER < 1 else MIN_INSIDE
    if not whole and min(inside, 1 - comparison.uncovered) < needed:
        return None
    return Fit(outline, stone, share, inside, bool(whole), comparison.score)


def centre_of(outline: Array) -> Array:
    """The mean of four corners, and the centroid of any other shape."""
    if len(outline) == 4:
        return np.asarray(outline.mean(axis=0))
    moments = cv2.moments(outline.astype(np.float32))
    return np.array([moments[name] / moments["m00"] for name in ("m10", "m01")])


def _share_inside(inner: Array, outer: Array) -> float:
    hulls = [cv2.convexHull(ring.astype(np.float32)) for ring in (inner, outer)]
    # OpenCV fails on edges that coincide, as those of two scans of one stone do.
    common, _ = cv2.intersectConvexConvex(hulls[0] + np.array([0.013, 0.029], "f"), hulls[1])
    return float(common / max(cv2.contourArea(hulls[0]), 1))
