"""A piece's shade as a camera sees it."""

import cv2
import numpy as np

from slabtrace.records import Lab
from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation.piece import Piece

FACE_SIDE_PX = 512
PATCHES_ACROSS = 12
MIN_PATCH_COVER = 0.9
# Where more than this share of the stone is white, the camera has clipped its colour.
WHITE_LEVEL, MAX_WHITE_SHARE = 254, 0.25

_SRGB = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_SRGB > 0.04045, ((_SRGB + 0.055) / 1.055) ** 2.4, _SRGB / 12.92)


def camera_lab(piece: Piece, rgb: Rgb) -> Lab | None:
    """L*a*b* under D65, taking the pixels for sRGB, or None where the stone is overexposed.

    Light is averaged over patches, as a spectrophotometer averages over its aperture. The median
    patch counts, so that a label or a chalk mark does not.
    """
    pixels, mask, _ = piece.face(rgb, FACE_SIDE_PX)
    if not mask.any() or np.mean(pixels[mask > 0].max(axis=1) >= WHITE_LEVEL) > MAX_WHITE_SHARE:
        return None
    grid = (PATCHES_ACROSS, PATCHES_ACROSS)
    on_stone = (mask > 0).astype(np.float32)
    light = cv2.resize(_LINEAR[pixels] * on_stone[..., None], grid, interpolation=cv2.INTER_AREA)
    cover = cv2.resize(on_stone, grid, interpolation=cv2.INTER_AREA)
    whole = cover >= MIN_PATCH_COVER * cover.max()
    patches = cv2.cvtColor((light[whole] / cover[whole, None])[None], cv2.COLOR_LRGB2Lab)[0]
    lightness, a, b = np.median(patches, axis=0).tolist()
    return lightness, a, b
