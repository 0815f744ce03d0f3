"""Where a matched piece lies on a photo's stone: within it, over its edge, or all of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from slabtrace_models.fingerprints.alignment import Warp, align
from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.photos import GreyPhoto, PieceImage
from slabtrace_models.fingerprints.verification import MIN_SCORE, Comparison, compare
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.polygons import area

CLEARLY_LARGER = 1.5  # a ratio of areas
# The least share of a piece that must lie on the stone. A stone that is not clearly larger may be
# a part of the piece, whereas a larger one may just be cropped by its photo.
MIN_INSIDE, _MIN_INSIDE_LARGER = 0.9, 0.6
_SAME_AREA = 0.1  # the relative difference within which a piece is all of a stone
_SAME_CENTRE = 0.08  # of the stone's side
_MAX_CLOSE_UP_SHARE = 0.3  # of the photo's frame
_MIN_STONE_SHARE = 0.05  # of the frame: anything smaller may be a mark on stone that fills it


@dataclass(frozen=True, eq=False)
class Fit:
    """A piece found on a photo.

    Attributes:
        outline: The piece's, in the pixels of the photo's file.
        homography: From the pixels of the piece's file to those of `photo.grey`.
    """

    piece: Piece
    photo: GreyPhoto
    outline: Array
    homography: Array
    comparison: Comparison

    @classmethod
    def of(cls, piece: PieceImage, photo: GreyPhoto, warp: Warp, found: Comparison) -> "Fit":
        homography = warp.homography @ np.linalg.inv(piece.to_original)
        return cls(piece.source, photo, photo.to_original(warp(piece.outline)), homography, found)

    @cached_property
    def stone(self) -> Piece:
        """The stone in the photo on which the piece lies."""
        stones = self.photo.scene.pieces
        under = (s for s in stones if _share_inside(self.outline, s.outline) > _MIN_INSIDE_LARGER)
        return next(under, self.photo.frame)

    @property
    def share(self) -> float:
        """The piece's area over the stone's."""
        return area(self.outline) / area(self.stone.outline)

    @property
    def inside(self) -> float:
        """The share of the piece that lies on the stone."""
        return _share_inside(self.outline, self.stone.outline)

    @property
    def frame_share(self) -> float:
        return area(self.outline) / self.photo.frame.area_px

    @cached_property
    def is_close_up(self) -> bool:
        """A small part of the photo, for which the costly outline of its stone is not needed."""
        return (
            self.piece.fills_frame
            and not self.comparison.clashes
            and self.frame_share < _MAX_CLOSE_UP_SHARE
            and _share_inside(self.outline, self.photo.frame.outline) >= MIN_INSIDE
        )

    @cached_property
    def whole(self) -> bool:
        """Whether the piece is all of the stone."""
        if self.is_close_up:
            return False
        return self._is_same_view or (
            _coincide(self.outline, self.stone.outline) and self.inside >= MIN_INSIDE
        )

    @property
    def _is_same_view(self) -> bool:
        """However it is turned."""
        return self.piece.fills_frame and _coincide(self.outline, self.photo.frame.outline)

    def continues_into(self, surroundings: PieceImage) -> bool:
        """Whether what lies round the piece in its own photo is on this photo too."""
        warp = align(surroundings, self.photo, self.homography @ surroundings.to_original)
        return warp is not None and compare(surroundings, self.photo, warp).score >= MIN_SCORE

    def is_contained(self) -> bool:
        """False if the piece is not on the photo's own stone, or reaches too far past it."""
        if self.is_close_up or (self._is_same_view and not self.comparison.clashes):
            return True
        main = next(iter(self.photo.scene.pieces), self.stone)
        is_beside = main is not self.stone and not main.fills_frame
        if is_beside and main.area_px > _MIN_STONE_SHARE * self.photo.frame.area_px:
            is_floor = self.stone.fills_frame and self.comparison.clashes
            if is_floor or not self.stone.fills_frame:
                return False
        if self.whole:
            return True
        needed = _MIN_INSIDE_LARGER if self.share * CLEARLY_LARGER < 1 else MIN_INSIDE
        return min(self.inside, 1 - self.comparison.uncovered) >= needed


def centre_of(outline: Array) -> Array:
    """The mean of four corners, and the centroid of any other shape."""
    if len(outline) == 4:
        return np.asarray(outline.mean(axis=0))
    moments = cv2.moments(outline.astype(np.float32))
    return np.array([moments[name] / moments["m00"] for name in ("m10", "m01")])


def _coincide(one: Array, other: Array) -> bool:
    offset = np.linalg.norm(centre_of(one) - centre_of(other)) / np.sqrt(area(other))
    return bool(abs(area(one) / area(other) - 1) < _SAME_AREA and offset < _SAME_CENTRE)


def _share_inside(inner: Array, outer: Array) -> float:
    hulls = [cv2.convexHull(ring.astype(np.float32)) for ring in (inner, outer)]
    # OpenCV fails on edges that coincide, as those of two scans of one stone do.
    common, _ = cv2.intersectConvexConvex(hulls[0] + np.array([0.013, 0.029], "f"), hulls[1])
    return float(common / max(cv2.contourArea(hulls[0]), 1))
