"""The stone cut out of its frame in one standard position, and the views that networks get of it."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.images import Rgb
from slabtrace_models.vision.auto.outline import stone_outline

# A multiple of the transformer's patch.
STEP_PX = 14
MARGIN = 0.04
MIN_RECTANGULARITY = 0.93
MAX_ASPECT = 4


class View(NamedTuple):
    """`mask` is 255 on stone and 0 off it."""

    rgb: Rgb
    mask: NDArray[np.uint8]

    def turned(self, quarters: int) -> "View":
        return View(*(np.ascontiguousarray(np.rot90(plane, quarters)) for plane in self))


def cut_out(rgb: Rgb) -> View:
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


def whole(stone: View, side_px: float) -> View:
    """All of the stone, with about as many pixels as a square of this side."""
    height, width = stone.mask.shape
    aspect = np.clip(width / height, 1 / MAX_ASPECT, MAX_ASPECT) ** 0.5
    size = (_in_steps(side_px * aspect), _in_steps(side_px / aspect))
    how = cv2.INTER_AREA if side_px**2 < width * height else cv2.INTER_CUBIC
    return View(*(cv2.resize(plane, size, interpolation=how) for plane in stone))


def tile(stone: View, at: tuple[float, float], side_px: int, degrees: float) -> View:
    """A square at the frame's own scale. `at` is (x, y) from -1 to 1, where it meets the edge."""
    size = np.array(stone.mask.shape[::-1])
    reach = side_px * (abs(np.cos(np.radians(degrees))) + abs(np.sin(np.radians(degrees))))
    x, y = (size - 1) / 2 + np.multiply(at, np.maximum(size - reach, 0) / 2)
    return _window(stone, (x, y), (side_px, side_px), degrees, cv2.BORDER_REFLECT)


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
    return STEP_PX * max(1, round(length_px / STEP_PX))
