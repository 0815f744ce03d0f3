"""Decides whether a piece that is aligned with a photo is the same stone, by one score.

Keypoints also agree on a shared label, and on the veins of the next slab in the block. Only the
same stone agrees between the veins as well, in the finest detail that both photos resolve. The
score is the median correlation of that detail over the piece, so up to half may be hidden.
"""

from typing import NamedTuple

import numpy as np

from slabtrace_models.fingerprints.alignment import (
    PATCH_PX,
    Patches,
    Warp,
    inner_products,
    local_contrast,
    pyramid_steps,
)
from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.photos import GreyPhoto, PieceImage
from slabtrace_models.segmentation.polygons import frame_corners

# The score. `benchmarks/fingerprints.py` shows it for true and for false pairs.
MIN_SCORE = 0.4
SURE_SCORE = 0.6  # from which no coarser octave is looked at, and no better match displaces it
_OCTAVE_PENALTIES = (0.0, 0.1, 0.3)  # neighbouring slabs are more alike in coarser detail
_CHANCE_PX = 10  # over a side of n pixels, alignment finds a correlation of about this over n
_NOISE_LEVELS = 0.7  # the most detail that a camera's noise leaves in the finest octave
_MAX_SHARPNESS_RATIO = 1.15  # beyond it, one photo is blurred or noisy in that octave
_CONCLUSIVE_CORRELATION = 0.9  # which outweighs a poor one in the next finer octave
_BLOWN_OUT_LEVEL = 245
_MIN_PATCHES = 4

# Where the photos disagree.
_CLASH_RATIO = 0.4  # of the median correlation, under which a patch disagrees
_OTHER_SHADE = 0.2  # the log ratio to all agreeing patches' shades that marks another surface
_OTHER_CONTRAST = 0.7  # the same for the amount of detail
_FIXED_CAMERA_SHIFT = 0.02  # of the frame, by which its corners' shifts may differ

# A printed label, which many stones carry.
_MAX_LABEL_SHARE = 0.25  # of its photo
_MIN_INK_CONTRAST = 80  # grey levels
_MAX_MIDTONES = 0.25


class Comparison(NamedTuple):
    """A piece compared with a photo.

    Attributes:
        uncovered: The share of the piece where the photo shows something other than its stone.
        clashes: Whether the two clearly differ anywhere.
    """

    score: float
    uncovered: float = 0.0
    clashes: bool = False


class _Octave(NamedTuple):
    """For each patch: its correlation, whether it counts, and each photo's amount of detail."""

    patches: Patches
    correlations: Array
    usable: Array
    detail: Array

    @classmethod
    def of(cls, patches: Patches) -> "_Octave":
        contrast = local_contrast(patches.photo)
        middle = np.median(contrast[:, 2::4, 2::4], axis=(1, 2), keepdims=True)
        quiet = patches.valid & (contrast <= middle)
        piece, photo = (detail * quiet for detail in patches.normalised)
        norms = np.sqrt(inner_products(piece, piece) * inner_products(photo, photo)) + 1e-9
        counts = quiet.sum(axis=(1, 2))
        usable = (counts > PATCH_PX**2 / 8) & (patches.shades.max(axis=0) < _BLOWN_OUT_LEVEL)
        detail = np.array([inner_products(abs(d), quiet) for d in (patches.piece, patches.photo)])
        return cls(patches, inner_products(piece, photo) / norms, usable, detail / (counts + 1))

    @property
    def correlation(self) -> float:
        enough = np.count_nonzero(self.usable) >= _MIN_PATCHES
        return float(np.median(self.correlations[self.usable])) if enough else 0.0

    @property
    def typical_detail(self) -> Array:
        return np.asarray(np.median(self.detail[:, self.usable], axis=1) + 1e-6)


def compare(piece: PieceImage, photo: GreyPhoto, warp: Warp) -> Comparison:
    """The score is at most 1. It is 0 where what agrees is the ground that the stones lie on."""

    def octave(step: float) -> _Octave:
        return _Octave.of(Patches.sample(piece, photo, warp, step))

    side_px = np.sqrt(piece.grey.size * piece.stone_share) / warp.finest_step
    score, best, finer = 0.0, None, None
    for number, penalty in enumerate(_OCTAVE_PENALTIES):
        current = octave(warp.finest_step * 2**number)
        if not current.usable.any() or (finer and _resolved_by_both(finer, current, number - 1)):
            break
        if (found := current.correlation - penalty - _CHANCE_PX * 2**number / side_px) > score:
            score, best = float(found), current
        if score >= SURE_SCORE:
            break
        finer = current
    if best is None or score < MIN_SCORE:
        return Comparison(score)
    in_piece, in_photo, clashes = _disagreements(best)
    if piece.source.fills_frame and _is_fixed_camera(piece, photo, warp):
        # Only the coarsest patches leave no gap in which a small stone could lie.
        covering = octave(pyramid_steps(piece, warp)[-1])
        if clashes.any() or _disagreements(covering)[2].any():
            return Comparison(0.0)
    # A few blank patches are shadows, which say nothing of what lies in them.
    other = in_piece | in_photo
    is_evident = other.sum() >= _MIN_PATCHES or (best.detail[:, other] > _NOISE_LEVELS).any()
    two_objects = in_piece.any() and in_photo.any() and is_evident
    if piece.source.fills_frame and (two_objects or _has_island(best, clashes)):
        return Comparison(0.0)
    return Comparison(score, float(in_photo.mean()), bool(clashes.any()))


def is_label(piece: PieceImage) -> bool:
    """Whether what was taken for a small piece is ink on paper: mostly light, with few midtones."""
    if piece.source.area_px > _MAX_LABEL_SHARE * np.prod(piece.source.photo_size):
        return False
    if not (greys := piece.grey[piece.mask > 0]).size:
        return False
    ink, typical, paper = np.percentile(greys, [3, 50, 97])
    midtones = abs(greys - (ink + paper) / 2) < (paper - ink) / 4
    contrasts = paper - ink > _MIN_INK_CONTRAST and 2 * typical > ink + paper
    return bool(contrasts and midtones.mean() < _MAX_MIDTONES)


def _resolved_by_both(fine: _Octave, coarse: _Octave, number: int) -> bool:
    """Whether both photos show the stone's own detail in `fine`, which then has the last word."""
    piece, photo = fine.typical_detail / coarse.typical_detail
    alike = max(piece / photo, photo / piece) < _MAX_SHARPNESS_RATIO
    if coarse.correlation >= _CONCLUSIVE_CORRELATION:
        return False
    return bool(alike and fine.typical_detail.min() > _NOISE_LEVELS / 2**number)


def _disagreements(octave: _Octave) -> tuple[Array, Array, Array]:
    """The patches with another surface in the piece, in the photo, and of any kind."""
    differs = octave.usable & (octave.correlations < _CLASH_RATIO * octave.correlation)
    shades = np.log(octave.patches.shades + 15)
    agreeing = shades[:, ~differs]
    if not agreeing.size:
        return differs, differs, differs
    low, high = np.percentile(agreeing, [5, 95], axis=1, keepdims=True)
    in_piece, in_photo = differs & (np.maximum(low - shades, shades - high) > _OTHER_SHADE)
    textured = differs & (octave.detail.min(axis=0) > _NOISE_LEVELS)
    return in_piece, in_photo, in_piece | in_photo | textured


def _has_island(octave: _Octave, clashes: Array) -> bool:
    """Whether each photo has a stone of its own amid ground that agrees, and the two look alike.

    A sticker or glare changes the shade or the contrast, and relief reaches the border.
    """
    shades, detail = np.log(octave.patches.shades + 15), np.log(octave.detail + 0.1)
    alike = clashes.copy()
    for (piece, photo), tolerance in ((shades, _OTHER_SHADE), (detail, _OTHER_CONTRAST)):
        alike &= abs(piece - photo - np.median(piece - photo)) < tolerance
    centres = octave.patches.centres
    on_border = ((centres == centres.min(axis=0)) | (centres == centres.max(axis=0))).any(axis=1)
    return bool(np.count_nonzero(alike) >= _MIN_PATCHES and not clashes[on_border].any())


def _is_fixed_camera(piece: PieceImage, photo: GreyPhoto, warp: Warp) -> bool:
    """Whether the photos differ by a shift alone, as two of one belt do."""
    corners = frame_corners(tuple(piece.size))
    spread = np.ptp(warp(corners) - corners, axis=0).max()
    return piece.grey.shape == photo.grey.shape and spread < _FIXED_CAMERA_SHIFT * piece.size.max()
