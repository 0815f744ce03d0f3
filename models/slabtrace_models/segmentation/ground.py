"""Tells an empty floor, pallet, belt or table from stone that fills the frame.

Refusing real stone costs more than accepting a floor, so each test is for what stone lacks.
"""

import cv2
import numpy as np

from slabtrace_models.segmentation.features import (
    BLACK_LEVEL,
    COLOUR,
    LIGHTNESS,
    Features,
    octaves,
    sampled,
)
from slabtrace_models.segmentation.lines import line_segments
from slabtrace_models.segmentation.polygons import Points

# Contrasts are in the features' logarithmic units, and lengths in the photo's longer side.
MIN_STRUCTURE_CONTRAST, MIN_LINE_CONTRAST = 0.04, 0.15
# Of straight edges above each length, a built thing has at least this total length.
MIN_TOTAL_BY_LENGTH = {0.15: 2.5, 0.06: 7.0}
# Minerals differ in hue. Cement and rubber vary in lightness alone.
MAX_HUE_VARIATION = 0.0027
CONCRETE_LEVELS = (50, 195)
MAX_CONCRETE_TINT = 0.08
CONCRETE_GRAIN = (0.007, 0.03)
MIN_BLOTCH_TO_GRAIN = 0.65
MAX_CONCRETE_ANISOTROPY, MIN_BELT_ANISOTROPY = 0.35, 0.75
MAX_BELT_LEVEL = 100
MAX_BOARD_GAP_LEVEL, MIN_BOARD_GAP_DEPTH, MIN_BOARD_GAP_ASPECT = 100, 0.25, 1.5


def is_ground(features: Features) -> bool:
    bands = octaves(cv2.extractChannel(features, LIGHTNESS), 6)
    if bands[3].std() > MIN_STRUCTURE_CONTRAST and _is_built(features):
        return True
    colour = cv2.resize(cv2.blur(np.ascontiguousarray(features[..., COLOUR]), (4, 4)), (160, 120))
    lightness, *tint = np.median(colour, axis=(0, 1))
    monochrome = float(np.abs(colour[..., 1:]).max()) < 1e-4
    if _hue_variation(colour) > MAX_HUE_VARIATION:
        return False
    level = np.exp(lightness) - BLACK_LEVEL
    anisotropy = _anisotropy(bands[3])
    if level < MAX_BELT_LEVEL and min(anisotropy, _anisotropy(bands[1])) > MIN_BELT_ANISOTROPY:
        return True
    contrasts = [1.48 * np.median(np.abs(band[::2, ::2])) for band in bands]
    grain, blotches = np.mean(contrasts[1:3]), np.mean(contrasts[4:])
    return bool(
        not monochrome
        and CONCRETE_LEVELS[0] < level < CONCRETE_LEVELS[1]
        and np.abs(tint).max() < MAX_CONCRETE_TINT
        and CONCRETE_GRAIN[0] < grain < CONCRETE_GRAIN[1]
        and blotches > MIN_BLOTCH_TO_GRAIN * grain
        and anisotropy < MAX_CONCRETE_ANISOTROPY
    )


def is_striped(features: Features) -> bool:
    """As boards and corrugated sheet are, and also a banded stone."""
    return _anisotropy(octaves(cv2.extractChannel(features, LIGHTNESS), 3)[2]) > MIN_BELT_ANISOTROPY


def is_board_gap(outline: Points, features: Features) -> bool:
    """Whether a dark strip goes on past an end, as a pallet's gap does over a shaded stringer.

    A strip of black stone has the same ground at its ends as along its sides.
    """
    corners = cv2.boxPoints(cv2.minAreaRect(outline.astype(np.float32)))
    across, along = sorted(np.diff(corners[:3], axis=0), key=lambda side: side @ side)
    aspect = np.linalg.norm(along) / max(1.0, float(np.linalg.norm(across)))
    if aspect < MIN_BOARD_GAP_ASPECT:
        return False
    # The rows run along the strip itself, and on past each end for one and a half of its widths.
    past = 0.5 + np.linspace(0, 1.5 / aspect, 32)
    axis = (
        corners.mean(axis=0)
        + np.array([np.linspace(-0.5, 0.5, 32), past, -past])[..., None] * along
    )
    left, *within, right = (
        sampled(features, axis + n * across)[..., LIGHTNESS] for n in (-0.8, -0.3, 0, 0.3, 0.8)
    )
    # The whole width must go on, since dark stone may lie over a narrower gap.
    middle = np.max(within, axis=0)
    is_sunken = np.minimum(left, right) - middle > MIN_BOARD_GAP_DEPTH
    is_dark = np.exp(np.median(middle[0])) - BLACK_LEVEL < MAX_BOARD_GAP_LEVEL
    return bool(is_dark and is_sunken[0].mean() > 0.5 and is_sunken[1:].all(axis=1).any())


def _is_built(features: Features) -> bool:
    """Boards, kerfs, joints and beams have long edges that are straighter than any vein."""
    segments = line_segments(features)
    if not len(segments):
        return False
    spans = segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    normals = (spans[:, ::-1] * [1, -1] / lengths[:, None])[:, None]
    points = segments[:, :1] + np.linspace(0.1, 0.9, 9)[:, None] * spans[:, None]
    steps = sampled(features, points + 2 * normals) - sampled(features, points - 2 * normals)
    strong = lengths[abs(np.median(steps[..., LIGHTNESS], axis=1)) > MIN_LINE_CONTRAST]
    strong = strong / max(features.shape[:2])
    return any(strong[strong > least].sum() > total for least, total in MIN_TOTAL_BY_LENGTH.items())


def _hue_variation(colour: Features) -> float:
    """The local variation of colour that does not follow from lightness."""
    detail = (colour - cv2.blur(colour, (15, 15))).reshape(-1, 3)
    lightness, hue = detail[:, :1], detail[:, 1:]
    slopes = np.median(hue * np.sign(lightness), axis=0) / max(np.median(abs(lightness)), 1e-6)
    return float(1.48 * np.median(np.abs(hue - lightness * slopes)))


def _anisotropy(band: Features) -> float:
    """From 0 for a pattern with no direction to 1 for stripes. One joint counts little."""
    gradients = cv2.Sobel(band, -1, 1, 0) + 1j * cv2.Sobel(band, -1, 0, 1)
    sizes = abs(gradients)
    gradients *= np.minimum(1, 2 * np.median(sizes) / sizes.clip(1e-9))
    return float(abs(np.mean(gradients**2)) / max(np.mean(abs(gradients) ** 2), 1e-12))
