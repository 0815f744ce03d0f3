"""A model of the ground from the photo's border, and how far each part of the photo is from it.

A material counts as ground only if two sides of the border show it, so that a neighbour which is
cut off by the frame does not hide the other pieces of its variety.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.features import MATERIAL_UNITS, Features
from slabtrace_models.segmentation.polygons import Points, area, clockwise, fill, resized

Array = NDArray[Any]

CELLS_ACROSS = 64
# Lightness counts for half, since the light varies over one material.
CELL_UNITS = MATERIAL_UNITS * np.array([2, 1, 1, 1, 1], np.float32)
# Distances are in CELL_UNITS.
MIN_NOVELTY = 2.0
NOVELTY_LEVELS = (4, 10)
MIN_CELLS = 16
DISCRIMINANT_ROUNDS, MAX_CENTRAL_REGIONS = 4, 3

_SQUARE = np.ones((3, 3), np.uint8)


def nearest(points: Array, samples: Array) -> Array:
    """Each point's distance to the nearest sample."""
    squares = np.square(samples).sum(axis=1) - 2 * points @ samples.T
    return np.asarray(np.sqrt((squares.min(axis=1) + np.square(points).sum(axis=1)).clip(0)))


def _log_density(points: Array, samples: Array) -> Array:
    """Under the normal distribution of the samples, apart from a constant."""
    covariance = np.cov(samples.T) + 0.1 * np.eye(samples.shape[1])
    offsets = points - samples.mean(axis=0)
    squares = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
    return np.asarray(-0.5 * (squares + np.linalg.slogdet(covariance)[1]))


class Background:
    """`cells` holds the mean features on a coarse grid, in CELL_UNITS.

    `distances` says how far each cell is from the ground.
    """

    def __init__(self, features: Features) -> None:
        self._size = features.shape[1::-1]
        step = max(self._size) / CELLS_ACROSS
        self._grid = tuple(max(4, round(side / step)) for side in self._size)
        window = (max(3, round(1.3 * step)),) * 2
        cells = cv2.resize(cv2.blur(features, window), self._grid) / CELL_UNITS
        self.cells: Array = cells - cells.mean(axis=(0, 1))
        flat = self.cells.reshape(-1, self.cells.shape[2])
        border = self._border(np.ones(self.cells.shape[:2], bool))
        by_side = np.sort([nearest(flat, side) for side in border], axis=0)
        self.distances: Array = by_side[1].reshape(self.cells.shape[:2])
        self._furthest = by_side[-1].reshape(self.cells.shape[:2])

    def is_uniform(self) -> bool:
        """Nothing stands out from the border by more than the photo's own grain does."""
        steps = np.linalg.norm(self.cells[2:, 2:] - self.cells[:-2, :-2], axis=2)
        least = np.clip(np.median(steps), MIN_NOVELTY + 0.5, 2 * MIN_NOVELTY)
        rows, columns = (slice(n // 3, n - n // 3) for n in self.cells.shape[:2])
        if np.median(self._furthest[rows, columns]) > 1.5 * least:
            return False
        novel = cv2.morphologyEx((self.distances > least).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
        return cv2.countNonZero(novel) < MIN_CELLS

    def novel_regions(self) -> list[Points]:
        """Rough outlines of what is unlike the border."""
        found = []
        for level in NOVELTY_LEVELS:
            novel = (self.distances > level).view(np.uint8)
            found += self.outlines(cv2.morphologyEx(novel, cv2.MORPH_OPEN, _SQUARE))
        return found

    def central_regions(self) -> list[Points]:
        """Rough outlines of what is more like the middle of the photo than like the rest of it.

        This finds coarse stone, whose crystals outweigh its edges, and stone that leaves the frame.
        """
        smooth = cv2.blur(self.cells, (3, 3))
        flat, shape = smooth.reshape(-1, smooth.shape[2]), smooth.shape[:2]
        inside = np.zeros(shape, np.uint8)
        inside[tuple(slice(n // 3, n - n // 3) for n in shape)] = 1
        for _ in range(DISCRIMINANT_ROUNDS):
            if not MIN_CELLS < inside.sum() < inside.size - MIN_CELLS:
                return []
            on, off = (_log_density(flat, flat[inside.ravel() == side]) for side in (1, 0))
            odds = cv2.blur((on - off).clip(-3, 3).reshape(shape), (3, 3))
            inside = (odds > 0).view(np.uint8)
        return self.outlines(cv2.morphologyEx(inside, cv2.MORPH_OPEN, _SQUARE))[
            :MAX_CENTRAL_REGIONS
        ]

    def outlines(self, mask: Array) -> list[Points]:
        """Of the larger parts of a mask of cells, in the features' pixels."""
        fine = cv2.resize(mask * np.uint8(255), None, fx=4, fy=4) > 127
        contours, _ = cv2.findContours(
            fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        large = (c[:, 0] for c in contours if cv2.contourArea(c) >= 16 * MIN_CELLS)
        rings = sorted(large, key=area, reverse=True)
        return [clockwise(resized(ring, fine.shape[::-1], self._size)) for ring in rings]

    def covered(self, outline: Points, grow: int = 0) -> Array:
        """The cells in an outline, with `grow` more all round, or fewer if it is negative."""
        mask = fill((self._grid[0], self._grid[1]), resized(outline, self._size, self._grid))
        change = cv2.dilate if grow > 0 else cv2.erode
        changed = change(mask, _SQUARE, iterations=abs(grow))
        return np.asarray((changed if changed.any() else mask) > 0)

    def rim(self, outline: Points) -> Array:
        """The cells just inside an outline."""
        inside = self.covered(outline, -1)
        core = cv2.erode(inside.view(np.uint8), _SQUARE, iterations=3) > 0
        return np.asarray(inside if core.all() else inside & ~core)

    def novelty(self, outline: Points) -> Array:
        """For each cell of an outline's rim, its distance from the border outside the outline."""
        inside, outside = self.rim(outline), ~self.covered(outline)
        if outside[[0, -1]].all() and outside[:, [0, -1]].all():
            return np.asarray(self.distances[inside])
        ground = self._border(outside)
        if sum(map(len, ground)) < MIN_CELLS:
            # A slab may come closer to the frame than a cell is wide.
            return np.asarray(self.distances[inside])
        return nearest(self.cells[inside], np.concatenate(ground))

    def _border(self, usable: Array) -> list[Array]:
        parts = (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1])
        return [self.cells[part][usable[part]] for part in parts if usable[part].sum() > 2]
