"""The paper's two Otsu segmentations, and a choice between them that needs no label."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]
Channel = Literal["grey", "saturation"]

CORNER_PX = 20
SMALLEST_OBJECT_PX = 301
# What tells a stone on a backdrop from the spots and veins of a slab that fills the frame.
MOST_STONE_ON_RIM = 0.1
LEAST_STONE = 0.07  # of the frame, in one piece
LEAST_CONTRAST = 4  # between stone and backdrop, in spreads of the backdrop's own colour
_GREY_WEIGHTS = np.array([[0.2125, 0.7154, 0.0721]])  # ITU-R BT.709, as in scikit-image


@dataclass(frozen=True)
class _OtsuVariant:
    sigma_px: int
    closing_radius_px: int


_RECIPES: dict[Channel, _OtsuVariant] = {
    "saturation": _OtsuVariant(5, 9),
    "grey": _OtsuVariant(2, 8),
}


def grey(rgb: Pixels) -> Pixels:
    return cv2.transform(rgb, _GREY_WEIGHTS)


def stone_mask(rgb: Pixels, channel: Channel | None = None) -> Pixels:
    """1 on the stone and 0 on the backdrop. All 1 where the stone fills the frame.

    With no `channel`, it takes the one that keeps more stone and less of the frame's rim. With
    one, it follows the paper's steps whatever they give.
    """
    if channel is not None:
        return _tidy(_threshold(rgb, channel), channel)
    masks = []
    for name in _RECIPES:
        rough = _threshold(rgb, name)
        if _rim(rough).mean() <= MOST_STONE_ON_RIM:
            mask = _tidy(rough, name)
            if _on_backdrop(rgb, mask):
                masks.append(mask)
    if not masks:
        return np.ones(rgb.shape[:2], np.uint8)
    return max(masks, key=lambda mask: cv2.mean(mask)[0] - 2 * _rim(mask).mean())


def _on_backdrop(rgb: Pixels, mask: Pixels) -> bool:
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if max(map(cv2.contourArea, outlines), default=0) < LEAST_STONE * mask.size:
        return False
    step = max(1, min(mask.shape) // 64)
    rim, stone = _rim(rgb), rgb[::step, ::step][mask[::step, ::step] > 0]
    backdrop = np.median(rim, axis=0)
    spread, gap = (np.median(np.linalg.norm(part - backdrop, axis=1)) for part in (rim, stone))
    return bool(gap > LEAST_CONTRAST * spread)


def _threshold(rgb: Pixels, channel: Channel) -> Pixels:
    if channel == "grey":
        plane = grey(rgb)
    else:
        plane = cv2.extractChannel(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), 1)
    sigma = _RECIPES[channel].sigma_px
    taps = cv2.getGaussianKernel(8 * sigma + 1, sigma, cv2.CV_32F)
    smooth = cv2.sepFilter2D(plane, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)
    ends = (slice(CORNER_PX), slice(-CORNER_PX, None))
    corners = np.mean([cv2.mean(smooth[rows, columns])[0] for rows in ends for columns in ends])
    side = cv2.THRESH_BINARY_INV if corners > cv2.mean(smooth)[0] else cv2.THRESH_BINARY
    return cv2.threshold(smooth, 0, 1, side | cv2.THRESH_OTSU)[1]


def _rim(pixels: Pixels) -> Pixels:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _tidy(mask: Pixels, channel: Channel) -> Pixels:
    radius = _RECIPES[channel].closing_radius_px
    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disc = (rows**2 + columns**2 <= radius**2).astype(np.uint8)
    mask = cv2.morphologyEx(_fill_holes(mask), cv2.MORPH_CLOSE, disc)
    mask = _fill_holes(_drop_small_objects(mask))
    # The paper fills holes once more, but an erosion opens none.
    return cv2.erode(mask, np.ones((2, 2), np.uint8), anchor=(0, 0))


def _fill_holes(mask: Pixels) -> Pixels:
    framed = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(framed, None, (0, 0), (2,))
    return cv2.threshold(framed[1:-1, 1:-1], 1, 1, cv2.THRESH_BINARY_INV)[1]


def _drop_small_objects(mask: Pixels) -> Pixels:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    for label in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] < SMALLEST_OBJECT_PX) + 1:
        left, top, width, height, _ = stats[label]
        box = np.s_[top : top + height, left : left + width]
        mask[box][labels[box] == label] = 0
    return mask
