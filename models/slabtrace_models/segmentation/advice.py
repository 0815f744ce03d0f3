"""What to do differently, where a piece's photo is too poor to hold against the stone."""

import cv2
import numpy as np

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation.features import octaves
from slabtrace_models.segmentation.piece import Face, Piece

MOVE_CLOSER = "move closer: the piece is small in the photo"
GLARE = "glare hides part of the stone: photograph it from another angle"
BLURRED = "the photo is blurred: hold still, and focus on the stone"

FACE_SIDE_PX = 360
# A piece is far if it is both a small share of the photo and few pixels across.
FAR_AREA_SHARE, FAR_SIDE_PX = 0.05, 280
# Whiteness runs from 0 at the stone's own level to 1 at white.
GLARE_WHITENESS, HALO_WHITENESS = 0.6, 0.25
MAX_GLARED_STONE_LEVEL = 215
MIN_GLARE_SHARE = 0.015
# A wider halo is a lamp's uneven light, in which the grain still shows.
MIN_HALO_TO_GLARE, MAX_HALO_TO_GLARE = 0.45, 1.7
MAX_GLARE_GRAIN_LEVELS = 2.5
# Sharp stone has about as much contrast in its finest octave as two octaves up.
MIN_FINE_TO_COARSE, MIN_COARSE_LEVELS = 0.38, 2.0


def advice_for(piece: Piece, rgb: Rgb) -> str | None:
    width, height = piece.photo_size
    if piece.area_px < min(FAR_AREA_SHARE * width * height, FAR_SIDE_PX**2):
        return MOVE_CLOSER
    face = piece.face(rgb, FACE_SIDE_PX)
    if not face.mask.any():
        return None
    return GLARE if _has_glare(face) else BLURRED if _is_blurred(face) else None


def _has_glare(face: Face) -> bool:
    """A white patch with no grain, which fades out. A white crystal or label ends sharply."""
    red, green, blue = cv2.split(face.pixels)
    levels = cv2.min(cv2.min(red, green), blue).astype(np.float32)
    on_stone = face.mask > 0
    usual = float(np.median(levels[on_stone][::7]))
    if usual > MAX_GLARED_STONE_LEVEL:
        return False
    smooth = cv2.blur(levels, (5, 5))
    whiteness = (smooth - usual) / (255 - usual) * on_stone
    core = whiteness > GLARE_WHITENESS
    if core.sum() < MIN_GLARE_SHARE * on_stone.sum():
        return False
    _, patches, stats, _ = cv2.connectedComponentsWithStats(core.view(np.uint8))
    largest = 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA])
    patch = patches == largest
    _, halos = cv2.connectedComponents((whiteness > HALO_WHITENESS).view(np.uint8))
    halo = (halos == halos[patch][0]) & ~core
    brightest = patch & (smooth >= np.median(smooth[patch]))
    reaches_frame = patch[[0, -1]].any() or patch[:, [0, -1]].any()
    return bool(
        patch.sum() > MIN_GLARE_SHARE * on_stone.sum()
        and not reaches_frame
        and MIN_HALO_TO_GLARE < halo.sum() / patch.sum() < MAX_HALO_TO_GLARE
        and np.median(abs(levels - smooth)[brightest]) < MAX_GLARE_GRAIN_LEVELS
    )


def _is_blurred(face: Face) -> bool:
    grey = cv2.cvtColor(face.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, _, coarse = (
        np.median(abs(band[cv2.resize(face.mask, band.shape[::-1]) > 0]))
        for band in octaves(grey, 3)
    )
    return bool(coarse > MIN_COARSE_LEVELS and fine < MIN_FINE_TO_COARSE * coarse)
