"""Aligns a piece with a photo, coarse to fine, by the cross-correlation of small patches.

The number of patches is fixed, so the cost hardly depends on the size of either photo.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.photos import GreyPhoto, PieceImage
from slabtrace_models.segmentation.polygons import transformed

PATCH_PX = 32
_FILTER_MARGIN_PX = 4
_MAX_SHIFT_PX = 7
_COARSEST_SIDE_PX = 112  # the first level shows the piece at one to two times this size
_MIN_SIDE_PX = 40
_GRID_SIDE = 7
_MIN_SPACING_PX = 16
_MAX_ITERATIONS = 5
_INLIER_PX = 1.2
_MIN_INLIERS = 6
_MIN_DEPTH_RATIO = 0.3  # of the nearest corner to the farthest
_MAX_STRETCH = 3.5  # a tilt of 73 degrees

_SAMPLED_PX = PATCH_PX + 2 * _FILTER_MARGIN_PX
_ACROSS = np.arange(_SAMPLED_PX) - (_SAMPLED_PX - 1) / 2
_OFFSETS = _ACROSS + 1j * _ACROSS[:, None]
_INNER = np.s_[:, _FILTER_MARGIN_PX:-_FILTER_MARGIN_PX, _FILTER_MARGIN_PX:-_FILTER_MARGIN_PX]
_TAPER = np.sin(np.linspace(0, np.pi, PATCH_PX + 2, dtype=np.float32)[1:-1]) ** 0.5
_WINDOW = np.outer(_TAPER, _TAPER)
_SHIFTS = np.arange(-_MAX_SHIFT_PX - 1, _MAX_SHIFT_PX + 2)
_POWERS = np.array([(x, y) for x in range(4) for y in range(4 - x)])
_RIDGE = np.diag(np.where(_POWERS.sum(axis=1) > 1, 0.05, 0.001))


class Warp(NamedTuple):
    """Maps a piece's pixels to a photo's: a cubic displacement for the lens, then a homography."""

    homography: Array
    size: Array
    distortion: Array = np.zeros((len(_POWERS), 2))

    def __call__(self, points: Array) -> Array:
        return transformed(self.displaced(points), self.homography)

    def displaced(self, points: Array) -> Array:
        return np.asarray(points + self.monomials(points) @ self.distortion)

    def monomials(self, points: Array) -> Array:
        x, y = (np.vander(axis, 4, increasing=True) for axis in (2 * points / self.size - 1).T)
        return np.asarray(x[:, _POWERS[:, 0]] * y[:, _POWERS[:, 1]])

    def stretches(self) -> Array:
        """The most and the least photo pixels for one of the piece's, at its middle."""
        middle, *ends = transformed(self.size / 2 + np.eye(3, 2, -1), self.homography)
        return np.linalg.svd(np.array(ends) - middle, compute_uv=False)

    @property
    def zoom(self) -> float:
        return float(np.sqrt(self.stretches().prod()))

    @property
    def finest_step(self) -> float:
        """In the piece's pixels, the finest detail that both photos resolve."""
        return max(1, 1 / self.zoom)

    def is_plausible(self) -> bool:
        """Not mirrored, folded or shrunk to nothing, nor tilted as no camera over a slab is."""
        if not np.isfinite(self.homography).all():
            return False
        depths = np.indices((2, 2)).reshape(2, -1).T * self.size @ self.homography[2, :2]
        depths = (depths + self.homography[2, 2]) * np.sign(np.linalg.det(self.homography))
        if depths.min() <= _MIN_DEPTH_RATIO * abs(depths).max():
            return False
        most, least = self.stretches()
        side = np.sqrt(self.size.prod()) * min(1, self.zoom)
        return bool(most < _MAX_STRETCH * least and side >= _MIN_SIDE_PX)


@dataclass(frozen=True, eq=False)
class Patches:
    """The same squares of a piece and of a photo, as arrays of [patch, row, column].

    Attributes:
        piece, photo: The grey levels, band-pass filtered.
        valid: Where the piece has stone and the photo has not ended.
        shades: For the piece and the photo, each patch's mean grey level.
    """

    centres: Array
    piece: Array
    photo: Array
    valid: Array
    shades: Array

    @classmethod
    def sample(cls, piece: PieceImage, photo: GreyPhoto, warp: Warp, step: float) -> "Patches":
        """One pixel of a patch is `step` pixels of the piece."""
        centres = _grid(piece, step)
        here, there = (_squares(points, step) for points in (centres, warp.displaced(centres)))
        there = cv2.perspectiveTransform(there, warp.homography)
        greys = piece.sample(here, step), photo.sample(there, step * warp.zoom)
        on_stone = cv2.remap(piece.mask, here, None, cv2.INTER_NEAREST)
        valid = cv2.bitwise_and(on_stone, cv2.inRange(there, np.zeros(2), photo.size - 1.0))
        details = (_unstacked(_band_pass(grey)) for grey in greys)
        shades = np.array([_unstacked(grey).mean(axis=(1, 2)) for grey in greys])
        return cls(centres, next(details), next(details), _unstacked(valid) > 0, shades)

    @cached_property
    def normalised(self) -> tuple[Array, Array]:
        """With even contrast, so that a bold vein counts no more than faint grain."""
        piece, photo = (
            self.valid * detail / (local_contrast(detail) + np.float32(0.02))
            for detail in (self.piece, self.photo)
        )
        return piece, photo

    def shifts(self) -> tuple[Array, Array]:
        """How far each patch of the piece must move to fit the photo, and its correlation there."""
        piece, photo = (detail * _WINDOW for detail in self.normalised)
        surfaces = fft.irfft2(fft.rfft2(piece).conj() * fft.rfft2(photo))
        surfaces = surfaces[:, _SHIFTS[:, None], _SHIFTS]
        inner = surfaces[:, 1:-1, 1:-1]
        n = np.arange(len(inner))
        y, x = np.add(np.divmod(inner.reshape(len(n), -1).argmax(axis=1), inner.shape[2]), 1)
        peaks = surfaces[n, y, x]
        before = np.c_[surfaces[n, y, x - 1], surfaces[n, y - 1, x]]
        after = np.c_[surfaces[n, y, x + 1], surfaces[n, y + 1, x]]
        fraction = (after - before) / np.maximum(2 * (2 * peaks[:, None] - before - after), 1e-9)
        norms = np.sqrt(inner_products(piece, piece) * inner_products(photo, photo)) + 1e-9
        return _SHIFTS[np.c_[x, y]] + fraction.clip(-0.5, 0.5), peaks / norms


def inner_products(one: Array, other: Array) -> Array:
    return np.asarray(np.einsum("nij,nij->n", one, other))


def local_contrast(detail: Array) -> Array:
    return cv2.blur(abs(detail).reshape(-1, PATCH_PX), (9, 9)).reshape(detail.shape)


def align(piece: PieceImage, photo: GreyPhoto, homography: Array) -> Warp | None:
    """Refines a rough homography to a fraction of a pixel. None if the grain does not follow it."""
    rough = Warp(homography, piece.size)
    if not rough.is_plausible():
        return None
    steps = pyramid_steps(piece, rough)
    for first in reversed(steps[-2:]):  # fine, even grain may average out at the coarsest level
        if warp := _fit_homography(piece, photo, rough, first):
            for step in reversed(steps[: steps.index(first)]):
                patches = Patches.sample(piece, photo, warp, step)
                warp = _fit_distortion(warp, patches.centres, *patches.shifts(), step)
            return warp
    return None


def pyramid_steps(piece: PieceImage, warp: Warp) -> list[float]:
    """From the finest to the coarsest."""
    side = np.sqrt(piece.grey.size) / warp.finest_step
    levels = 1 + int(np.log2(max(1, side / _COARSEST_SIDE_PX)))
    return [warp.finest_step * 2**level for level in range(levels)]


def _fit_homography(piece: PieceImage, photo: GreyPhoto, warp: Warp, step: float) -> Warp | None:
    """Each iteration extends the region that fits, which at first is only round the keypoints."""
    for _ in range(_MAX_ITERATIONS):
        patches = Patches.sample(piece, photo, warp, step)
        shifts, peaks = patches.shifts()
        here, shifts, peaks = (a[peaks > 0] for a in (patches.centres / step, shifts, peaks))
        if (change := _consensus(here, here + shifts)) is None:
            return None
        scale = np.diag([step, step, 1])
        warp = Warp(warp.homography @ scale @ change @ np.linalg.inv(scale), piece.size)
        if not warp.is_plausible():
            return None
        if abs(transformed(here, change) - here).max() < 2 * _INLIER_PX:
            break
    assert change is not None
    remaining = transformed(here + shifts, np.linalg.inv(change)) - here
    return _fit_distortion(warp, here * step, remaining, peaks, step)


def _consensus(here: Array, there: Array) -> Array | None:
    """The homography that enough points follow. An affine fit first refuses chance cheaply."""
    if len(here) < _MIN_INLIERS:
        return None
    _, inliers = cv2.estimateAffine2D(here, there, None, cv2.RANSAC, _INLIER_PX, 300, 0.99, 0)
    if inliers is None or inliers.sum() < max(_MIN_INLIERS, len(here) / 5):
        return None
    found: Array | None = cv2.findHomography(here, there, cv2.RANSAC, _INLIER_PX, None, 300)[0]
    return found


def _fit_distortion(warp: Warp, centres: Array, shifts: Array, peaks: Array, step: float) -> Warp:
    """Ridge regression on the shifts, reweighted against outliers with a shrinking scale."""
    terms, change = warp.monomials(centres), np.zeros_like(warp.distortion)
    for scale_px in (3, 2, 1, 1):
        misses = np.square(shifts - terms @ change).sum(axis=1)
        weighted = terms.T * (peaks.clip(0) / (1 + misses / scale_px**2)) ** 2
        change = np.linalg.solve(weighted @ terms + _RIDGE, weighted @ shifts)
    return warp._replace(distortion=warp.distortion + step * change)


def _grid(piece: PieceImage, step: float) -> Array:
    """The patches' centres, spread evenly over the stone."""
    inset = np.minimum(step * PATCH_PX * 0.4, piece.size / 4)
    span = piece.size - 1 - 2 * inset
    spacing = max(
        np.sqrt(span.prod() * piece.stone_share) / (_GRID_SIDE - 1), step * _MIN_SPACING_PX
    )
    counts = np.clip(np.rint(span / spacing).astype(int) + 1, 3, _GRID_SIDE * 3)
    centres = inset + np.indices(counts).reshape(2, -1).T * span / (counts - 1)
    on_stone = piece.covers(centres)
    return np.asarray(centres[on_stone] if on_stone.any() else centres)


def _squares(centres: Array, step: float) -> Array:
    """The (x, y) of each pixel of each patch, as OpenCV's `remap` takes them."""
    middles, offsets = (z.astype(np.complex64) for z in (centres @ [1, 1j], step * _OFFSETS))
    return np.asarray(middles[:, None, None] + offsets).view(np.float32).reshape(-1, _SAMPLED_PX, 2)


def _band_pass(grey: Array) -> Array:
    return cv2.subtract(cv2.GaussianBlur(grey, (5, 5), 0.9), cv2.GaussianBlur(grey, (9, 9), 1.8))


def _unstacked(stack: Array) -> Array:
    """Patches are sampled one below another, with a margin that keeps filters from mixing them."""
    return stack.reshape(-1, _SAMPLED_PX, _SAMPLED_PX)[_INNER]
