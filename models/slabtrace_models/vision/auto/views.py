"""The stone cut out of its frame in one standard position, and the views that are taken of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.backbones.dinov2 import PATCH_PX
from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation.advice import GLARE
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.vision.auto.glare import without_glare
from slabtrace_models.vision.auto.outline import stone_outline

MARGIN = 0.04
MIN_RECTANGULARITY = 0.93
MIN_OVERLAP = 0.6
MAX_ASPECT = 4
WHOLE_PX, PATTERN_PX, GRAIN_PX, MIN_TILE_PX = 154, 140, 112, 42
# However large the scan, its pattern is reduced at most four times, and its grain not at all.
MAX_PATTERN_SPAN_PX = 4 * PATTERN_PX
# Below this side, two tiles add as much to the whole as four would.
SMALL_STONE_PX = 252
# A stone gets a view of its centre from this many times the side of the network's input.
MIN_CENTRE_SCALE = 1.5


class TilePosition(NamedTuple):
    """`x` and `y` run from -1 to 1, where a tile meets the stone's edge."""

    x: float
    y: float
    degrees: float


# Between them the tiles see a vein run in every direction, however the stone lay.
PATTERN_POSITIONS = (
    TilePosition(-0.7, -0.7, 0),
    TilePosition(0.7, 0.7, 90),
    TilePosition(1, -1, 225),
    TilePosition(-1, 1, 315),
)
GRAIN_POSITIONS = (TilePosition(0.3, -0.3, 180), TilePosition(-0.3, 0.3, 270))


class View(NamedTuple):
    """`mask` is 255 on stone and 0 off it."""

    rgb: NDArray[Any]
    mask: NDArray[Any]

    def turned(self, quarters: int) -> "View":
        return View(*(np.ascontiguousarray(np.rot90(plane, quarters)) for plane in self))

    def resized(self, width: int, height: int) -> "View":
        how = cv2.INTER_AREA if width * height < self.mask.size else cv2.INTER_CUBIC
        return View(*(cv2.resize(plane, (width, height), interpolation=how) for plane in self))


def square_views(stone: View, side_px: int) -> list[View]:
    """The whole stone, and its central half where that shows detail that the whole does not."""
    height, width = stone.mask.shape
    views = [stone]
    if stone.mask.size**0.5 >= MIN_CENTRE_SCALE * side_px:
        half = min(height, width, round(stone.mask.size**0.5 / 2))
        top, left = (height - half) // 2, (width - half) // 2
        views.append(View(*(plane[top : top + half, left : left + half] for plane in stone)))
    return [view.resized(side_px, side_px) for view in views]


def views_of(stone: View) -> list[list[View]]:
    """The whole stone, tiles of its pattern, and tiles of its grain. Each list has one size."""
    side_px = stone.mask.size**0.5
    positions = PATTERN_POSITIONS[: 2 if side_px < SMALL_STONE_PX else None]
    return [
        [_whole(stone)],
        _tiles(stone, min(side_px / 2, MAX_PATTERN_SPAN_PX), PATTERN_PX, positions),
        _tiles(stone, min(side_px / 4, GRAIN_PX), GRAIN_PX, GRAIN_POSITIONS),
    ]


def cut_out(rgb: Rgb, piece: Piece) -> View:
    """A sawn piece is set square. A lone specimen on a plain backdrop keeps a rim of that."""
    stone = _face(rgb, piece)
    return View(without_glare(*stone), stone.mask) if piece.advice == GLARE else stone


def _face(rgb: Rgb, piece: Piece) -> View:
    if piece.fills_frame or (not piece.sawn and _is_on_backdrop(rgb, piece)):
        return cut_out_of_backdrop(rgb)
    pixels, mask, _ = piece.face(rgb)
    if piece.sawn:
        height, width = mask.shape
        top, left = round(height * MARGIN / 2), round(width * MARGIN / 2)
        pixels, mask = (plane[top : height - top, left : width - left] for plane in (pixels, mask))
    return _standard_turn(View(pixels, mask))


def _is_on_backdrop(rgb: Rgb, piece: Piece) -> bool:
    """Whether the object that stands out from a plain backdrop is this piece."""
    outline = stone_outline(rgb)
    if outline is None:
        return False
    own = cv2.convexHull((piece.outline * rgb.shape[1] / piece.photo_size[0]).astype(np.float32))
    shared, _ = cv2.intersectConvexConvex(own, outline)
    return shared >= MIN_OVERLAP * max(cv2.contourArea(own), cv2.contourArea(outline))


def cut_out_of_backdrop(rgb: Rgb) -> View:
    """The same pixels for any quarter turn of a frame, and nearly so for a slab askew on a belt."""
    rgb = _standard_turn(View(rgb, np.full(rgb.shape[:2], 255, np.uint8))).rgb
    outline = stone_outline(rgb)
    if outline is None:
        return View(rgb, np.full(rgb.shape[:2], 255, np.uint8))
    mask = cv2.fillConvexPoly(np.zeros(rgb.shape[:2], np.uint8), outline.round().astype("i4"), 255)
    centre, (width, height), degrees = cv2.minAreaRect(outline)
    if cv2.contourArea(outline) >= MIN_RECTANGULARITY * width * height:
        # Just inside a sawn edge, a slab looks as it does where it fills the frame.
        size = (round(width * (1 - MARGIN)), round(height * (1 - MARGIN)))
    else:
        left, top, width, height = cv2.boundingRect(outline)
        centre, degrees = (left + width / 2, top + height / 2), 0
        margin = round(2 * MARGIN * max(width, height))
        size = (width + margin, height + margin)
    return _standard_turn(_window(View(rgb, mask), centre, size, degrees, cv2.BORDER_REPLICATE))


def _whole(stone: View) -> View:
    """All of the stone, with about as many pixels as a square of WHOLE_PX."""
    height, width = stone.mask.shape
    aspect = np.clip(width / height, 1 / MAX_ASPECT, MAX_ASPECT) ** 0.5
    return stone.resized(_in_steps(WHOLE_PX * aspect), _in_steps(WHOLE_PX / aspect))


def _tiles(
    stone: View, span_px: float, most_px: int, positions: Sequence[TilePosition]
) -> list[View]:
    """Squares that each show `span_px` of the frame, reduced only if that is over `most_px`."""
    side_px = min(most_px, _in_steps(max(span_px, MIN_TILE_PX)))
    if span_px > most_px:
        height, width = (max(1, round(n * most_px / span_px)) for n in stone.mask.shape)
        stone = stone.resized(width, height)
    return [_tile(stone, position, side_px) for position in positions]


def _tile(stone: View, position: TilePosition, side_px: int) -> View:
    size, angle = np.array(stone.mask.shape[::-1]), np.radians(position.degrees)
    reach = side_px * (abs(np.cos(angle)) + abs(np.sin(angle)))
    x, y = (size - 1) / 2 + np.maximum(size - reach, 0) / 2 * (position.x, position.y)
    return _window(stone, (x, y), (side_px, side_px), position.degrees, cv2.BORDER_REFLECT)


def _window(view: View, centre: Any, size: tuple[int, int], degrees: float, border: int) -> View:
    matrix = cv2.getRotationMatrix2D(centre, degrees, 1)
    # Whole-pixel shifts, so that a quarter turn blurs nothing.
    matrix[:, 2] = np.round(matrix[:, 2] + (np.array(size) - 1) / 2 - centre)
    return View(
        cv2.warpAffine(view.rgb, matrix, size, flags=cv2.INTER_CUBIC, borderMode=border),
        cv2.warpAffine(view.mask, matrix, size),
    )


def _standard_turn(view: View) -> View:
    """The quarter turn that puts the centre of brightness furthest down."""
    green = view.rgb[..., 1]
    down, across = (
        int(green.sum(axis=axis, dtype=np.int64) @ np.arange(1 - n, n, 2)) / n
        for axis, n in zip((1, 0), green.shape, strict=True)
    )
    return view.turned(int(np.argmax([down, -across, -down, across])))


def _in_steps(length_px: float) -> int:
    return PATCH_PX * max(1, round(length_px / PATCH_PX))
