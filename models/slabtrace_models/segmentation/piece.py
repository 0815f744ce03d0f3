"""A piece of stone in a photo, and its face with the perspective undone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.features import reduced
from slabtrace_models.segmentation.polygons import (
    Points,
    area,
    fill,
    frame_corners,
    transformed,
)
from slabtrace_models.segmentation.rectification import Rectification, rectify

NO_STONE = "no stone found"
# The outermost pixels of a piece are mixed with the ground's, so its mask leaves them out.
EDGE_MARGIN = 0.006  # of the face's longer side


class Face(NamedTuple):
    """`mask` is 255 on stone and 0 off it. `to_photo` maps these pixels to the full photo's."""

    pixels: NDArray[Any]
    mask: NDArray[Any]
    to_photo: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Piece:
    """Points are (x, y) in the upright photo at its full size, with pixel centres at integers.

    Attributes:
        photo_size: The photo's width and height.
        holes: The outlines of cut-outs.
        fills_frame: The photo shows nothing but this stone.
        edges_seen: The stone's own edges are in the photo all round, so its size can be measured.
        advice: How to take a better photo, where this one is poor.
    """

    photo_size: tuple[int, int]
    outline: Points
    holes: tuple[Points, ...] = ()
    fills_frame: bool = False
    edges_seen: bool = False
    advice: str | None = None

    @classmethod
    def whole_frame(cls, photo_size: tuple[int, int]) -> "Piece":
        return cls(photo_size, frame_corners(photo_size), fills_frame=True)

    @property
    def area_px(self) -> float:
        return area(self.outline) - sum(map(area, self.holes))

    @property
    def sawn(self) -> bool:
        """Whether it has a rectangle's straight edges, from which the perspective was undone."""
        return not self.fills_frame and self._rectification.from_edges

    @cached_property
    def _rectification(self) -> Rectification:
        return rectify(self.outline, self.photo_size, self.edges_seen)

    def face(self, pixels: NDArray[Any], max_side: int | None = None) -> Face:
        """The piece set square, from the photo's colour or grey `pixels` at any reduction."""
        from_pixels = _resizing(pixels.shape[1::-1], self.photo_size)
        if self.fills_frame:
            whole = reduced(pixels, max_side) if max_side else pixels
            mask = np.full(whole.shape[:2], 255, np.uint8)
            return Face(whole, mask, _resizing(whole.shape[1::-1], self.photo_size))
        to_square, full_size, _ = self._rectification
        available = 1 / from_pixels[0, 0]
        scale = min(available, max_side / max(full_size)) if max_side else available
        width, height = (max(1, round(side * scale)) for side in full_size)
        to_face = _resizing(full_size, (width, height)) @ to_square
        # A warp samples without averaging, so any reduction is made before it.
        source = reduced(pixels, max(pixels.shape[:2]) * scale / available)
        warp = to_face @ _resizing(source.shape[1::-1], self.photo_size)
        squared = cv2.warpPerspective(
            source, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        return Face(squared, self._mask(to_face, (width, height)), np.linalg.inv(to_face))

    def _mask(self, to_face: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
        outline, *holes = (transformed(ring, to_face) for ring in (self.outline, *self.holes))
        reach = 2 * max(1, round(EDGE_MARGIN * max(size))) + 1
        return cv2.erode(
            fill(size, outline, holes),
            np.ones((reach, reach), np.uint8),
            borderType=cv2.BORDER_CONSTANT,
            borderValue=[0],
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """The pieces in a photo of `size` (width, height), largest first."""

    size: tuple[int, int]
    pieces: tuple[Piece, ...]

    @property
    def whole(self) -> Piece:
        return Piece.whole_frame(self.size)

    @property
    def advice(self) -> str | None:
        return self.pieces[0].advice if self.pieces else NO_STONE

    def pieces_given(self, matched: bool) -> tuple[Piece, ...]:
        """A sure match of its grain shows that what was taken for an empty floor is stone."""
        return self.pieces or ((self.whole,) if matched else ())


def _resizing(before: tuple[float, ...], after: tuple[float, ...]) -> NDArray[np.float64]:
    """The homography of resizing an image from one (width, height) to another."""
    x, y = np.divide(after, before)
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
