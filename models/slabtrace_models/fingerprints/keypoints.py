"""Detects keypoints, and describes the grain round each whatever its angle and size.

A keypoint is a maximum over position and scale of the Hessian's determinant, which responds to
grains and hardly at all to streaks, along which nothing can be located. Its surroundings are
sampled on log-polar rings and expanded in a Fourier series along the rings and a cosine series
across them. Those terms are nearly independent for any texture, so their signs make a hash that
needs no training.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TERMS = 80

_FIRST_SHRINK = 0.7
_ANTI_ALIASING = cv2.getGaussianKernel(5, 0.8)
_LEVELS = 3
_BLURS = 1.1 * 2 ** (np.arange(_LEVELS + 2) / _LEVELS)
_MARGIN = 6
_CELL = 32
_KEYPOINTS_PER_CELL = 8
_STRIP_PX = 1_000_000  # a large scan is worked in strips, which bounds the memory
_STRIP_OVERLAP = _CELL
_SURROUNDINGS = (9, 9)
_RADII = np.geomspace(1.3, 7.5, 8)
_ANGLES = np.arange(24) * 2 * np.pi / 24
_RINGS = (_RADII[:, None] * np.exp(1j * _ANGLES)).ravel().astype(np.complex64)
_HEADING = (_RINGS / abs(_RINGS) ** 1.7).astype(np.complex64)


class Keypoints(NamedTuple):
    """Positions are x + iy in pixels. A pose, also complex, is the size times the direction.

    Within each octave, every prefix of the keypoints covers the whole of a small photo.
    """

    positions: Array
    poses: Array
    octaves: Array
    terms: Array

    def only(self, which: Array) -> "Keypoints":
        return Keypoints(*(column[which] for column in self))

    def thinned(self, max_per_octave: int) -> "Keypoints":
        return self.only(ranks_in_groups(self.octaves) < max_per_octave)


def points_of(positions: Array) -> Array:
    return np.column_stack([positions.real, positions.imag])


def ranks_in_groups(groups: Array) -> Array:
    """For sorted small integers, how many equal ones stand before each."""
    counts = np.bincount(groups)
    return np.asarray(np.arange(len(groups)) - (counts.cumsum() - counts)[groups])


def _basis() -> Array:
    """The smoothest terms first, without those that detection and orientation fix."""
    across = (np.arange(len(_RADII)) + 0.5) * np.pi / len(_RADII)
    orders = [(m, k, phase) for m in range(9) for k in range(7) for phase in range(1 + (m > 0))]
    orders = [order for order in orders if order[:2] not in {(0, 0), (1, 0), (0, 2)}]
    orders.sort(key=lambda order: order[0] ** 2 + (1.15 * order[1]) ** 2)
    waves = [
        np.outer(np.cos(k * across), np.cos(m * _ANGLES - phase * np.pi / 2)).ravel()
        for m, k, phase in orders[:TERMS]
    ]
    return np.array(waves, np.float32).T


_BASIS = _basis()


def find_keypoints(grey: Array, *, dense: bool = False, first_octave: int = 0) -> Keypoints:
    """`dense` takes several times as many, at every scale, for a small or faint piece.

    Each octave that is left out saves three quarters of the work.
    """
    nowhere = np.empty(0, np.complex64)
    found = [Keypoints(nowhere, nowhere, np.empty(0, int), np.empty((0, TERMS), np.float32))]
    if min(grey.shape) * _FIRST_SHRINK <= 3 * _MARGIN:
        return found[0]
    image = cv2.sepFilter2D(grey, cv2.CV_32F, _ANTI_ALIASING, _ANTI_ALIASING)
    image = cv2.resize(image, None, fx=_FIRST_SHRINK, fy=_FIRST_SHRINK)
    image = cv2.GaussianBlur(image, (7, 7), 0.85)
    for _ in range(octave := first_octave):
        image = cv2.GaussianBlur(image, (11, 11), np.sqrt(3) * _BLURS[0])[::2, ::2].copy()
    while min(image.shape) > 3 * _MARGIN:
        halved = []
        rows = max(1, _STRIP_PX // image.shape[1] // _CELL) * _CELL
        for top in range(0, len(image), rows):
            start = max(0, top - _STRIP_OVERLAP)
            levels = _scale_space(image[start : top + rows + _STRIP_OVERLAP])
            halved.append(levels[_LEVELS][top - start :][:rows:2, ::2].copy())
            positions, sizes = _maxima(levels, dense)
            if (own := (np.rint(positions.imag) + start) // rows == top // rows).any():
                poses, terms = _describe(levels[1], positions[own], sizes[own])
                positions = (positions[own] + 1j * start) * 2**octave
                positions = (positions + 0.5 + 0.5j) / _FIRST_SHRINK - 0.5 - 0.5j
                poses *= 2**octave / _FIRST_SHRINK
                found.append(Keypoints(positions, poses, np.full(len(poses), octave), terms))
        image, octave = np.vstack(halved), octave + 1
    return Keypoints(*map(np.concatenate, zip(*found, strict=True)))


def _scale_space(image: Array) -> list[Array]:
    levels = [image]
    for step in np.sqrt(np.diff(_BLURS**2)):
        levels.append(cv2.GaussianBlur(levels[-1], (2 * round(2.7 * step) + 1,) * 2, step))
    return levels


def _strength(levels: list[Array]) -> Array:
    strength = np.empty((len(levels), *levels[0].shape), np.float32)
    for level, blur, out in zip(levels, _BLURS, strength, strict=True):
        xx, yy, xy = (cv2.Sobel(level, -1, x, y, ksize=1) for x, y in ((2, 0), (0, 2), (1, 1)))
        twist = cv2.multiply(xy, xy, scale=blur**4 / 16)
        cv2.subtract(cv2.multiply(xx, yy, scale=blur**4), twist, out)
    return strength


def _maxima(levels: list[Array], dense: bool) -> tuple[Array, Array]:
    """Positions and sizes, each refined by a parabola through its neighbours."""
    strength = _strength(levels)
    peaks = np.array([cv2.dilate(level, np.ones((3, 3), np.uint8)) for level in strength])
    highest = np.maximum(peaks[1:-1], 1e-4)
    if not dense:
        highest = np.maximum(highest, np.maximum(peaks[:-2], peaks[2:]))
    is_peak = strength[1:-1] >= highest
    is_peak[:, :_MARGIN] = is_peak[:, -_MARGIN:] = False
    is_peak[:, :, :_MARGIN] = is_peak[:, :, -_MARGIN:] = False
    height, width = levels[0].shape
    flat, at = strength.ravel(), np.flatnonzero(is_peak) + height * width
    level, y, x = np.unravel_index(at, strength.shape)

    def offset(stride: int) -> Array:
        before, after = flat[at - stride], flat[at + stride]
        bend = np.maximum(2 * flat[at] - before - after, 1e-12)
        return np.asarray(np.clip((after - before) / (2 * bend), -0.5, 0.5))

    keep = _spread(
        x // _CELL + y // _CELL * width, flat[at], _KEYPOINTS_PER_CELL * (6 if dense else 1)
    )
    positions = x + offset(1) + 1j * (y + offset(width))
    sizes = _BLURS[0] * 2 ** ((level + offset(height * width)) / _LEVELS)
    return positions[keep].astype(np.complex64), sizes[keep].astype(np.float32)


def _spread(cells: Array, strength: Array, most: int) -> Array:
    """The strongest of each cell, so that a bold label cannot crowd out faint stone."""
    order = np.lexsort((-strength, cells))
    ranks = ranks_in_groups(cells[order])
    # Scattering the cells keeps a prefix from being only the top of the photo.
    by_rank = np.lexsort((cells[order] * 0.6180339887 % 1, ranks))
    return order[by_rank[ranks[by_rank] < most]]


def _describe(image: Array, positions: Array, sizes: Array) -> tuple[Array, Array]:
    # Without this, the slope of a glare or a cloud would outweigh the grain in every term.
    image = image - cv2.blur(cv2.blur(image, _SURROUNDINGS), _SURROUNDINGS)
    heading = _sample(image, positions, sizes) @ _HEADING
    poses = (sizes * np.exp(1j * np.angle(heading))).astype(np.complex64)
    return poses, _sample(image, positions, poses) @ _BASIS


def _sample(image: Array, positions: Array, poses: Array) -> Array:
    rings = positions[:, None] + poses[:, None] * _RINGS
    xy = rings.view(np.float32).reshape(len(positions), -1, 2)
    return cv2.remap(image, xy, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
