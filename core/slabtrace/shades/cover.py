"""Finds the colours that cover a weight with the smallest spread: a minimum-diameter subset.

1. Each colour is tried as the centre of a ball that holds the weight, in a k-d tree.
2. Around the tightest balls, a branch-and-bound search finds a clique of enough weight in the graph
   of the pairs that are closer than the best spread so far, again and again until there is none.

The search has a budget of steps. It is exact while that lasts, as it does for dozens of colours.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace.shades.difference import Floats, delta_e_table, uniform_coordinates

Indices = NDArray[np.intp]

# Where a cover needs more colours than this, near ones are merged until it does not.
_LARGEST_COVER = 200
_NEIGHBOUR_QUERIES = 400_000
_SMALLEST_POOL, _POOL_IN_COVERS = 64, 2.5
_MOST_POOLS, _PAIRS_IN_POOLS = 24, 600_000
_SEARCH_STEPS = 150_000


class Pool:
    """Some colours near each other, with their weights and exact differences."""

    def __init__(self, members: list[Indices], labs: Floats, weights: Floats, needed: float):
        self.members, self.weights, self.needed = members, weights, needed
        self.gaps = delta_e_table(labs, labs)

    def spread(self, chosen: list[int]) -> float:
        return float(self.gaps[np.ix_(chosen, chosen)].max())

    def nearest(self) -> list[int]:
        """The cover nearest to the pool's centre, which is its first colour."""
        order = np.argsort(self.gaps[0], kind="stable")
        return list(order[: np.searchsorted(self.weights[order].cumsum(), self.needed) + 1])

    def clique(self, limit: float, steps: int, weights: Floats | None = None) -> list[int] | None:
        """A cover whose pairs are all within `limit`; None if there is none, or steps ran out."""
        weights = self.weights if weights is None else weights
        near = self.gaps <= limit
        kept = np.flatnonzero(weights > 0)
        while True:  # a colour whose neighbours weigh too little is in no cover
            support = near[np.ix_(kept, kept)] @ weights[kept]
            if (support >= self.needed).all():
                break
            kept = kept[support >= self.needed]
        kept = kept[np.argsort(-support, kind="stable")]
        found = _CliqueSearch(near[np.ix_(kept, kept)], weights[kept], steps).run(self.needed)
        return None if found is None else list(kept[found])

    def widened(self, chosen: list[int], limit: float) -> list[int]:
        """With every further colour that keeps the spread within `limit`."""
        chosen, reach = list(chosen), self.gaps[chosen].max(axis=0)
        reach[chosen] = np.inf
        while reach[next_ := int(reach.argmin())] <= limit:
            chosen.append(next_)
            reach = np.maximum(reach, self.gaps[next_])
            reach[next_] = np.inf
        return chosen

    def colours(self, chosen: list[int]) -> Indices:
        """Their places in the list that the search was given."""
        return np.concatenate([self.members[at] for at in chosen])


class _CliqueSearch:
    """Östergård's and Tomita's kind of search: a greedy colouring bounds each branch's weight."""

    def __init__(self, near: NDArray[np.bool_], weights: Floats, steps: int) -> None:
        rows = np.packbits(near, axis=1, bitorder="little")
        self._near = [int.from_bytes(row.tobytes(), "little") for row in rows]
        self._weights: list[float] = weights.tolist()
        self._steps = steps

    def run(self, needed: float) -> list[int] | None:
        return self._extend((1 << len(self._near)) - 1, needed)

    def _extend(self, candidates: int, needed: float) -> list[int] | None:
        if needed <= 0:
            return []
        for vertex, bound in reversed(self._bounds(candidates)):
            if bound < needed or self._steps < 0:
                return None
            candidates &= ~(1 << vertex)
            rest = self._extend(candidates & self._near[vertex], needed - self._weights[vertex])
            if rest is not None:
                return [vertex, *rest]
        return None

    def _bounds(self, candidates: int) -> list[tuple[int, float]]:
        """A clique takes at most one vertex from each independent set."""
        bounds: list[tuple[int, float]] = []
        total = 0.0
        while candidates:
            free, independent = candidates, []
            while free:
                vertex = (free & -free).bit_length() - 1
                independent.append(vertex)
                candidates &= ~(1 << vertex)
                free &= ~self._near[vertex]
            independent.sort(key=self._weights.__getitem__)
            bounds += [(vertex, total + self._weights[vertex]) for vertex in independent]
            total = bounds[-1][1]
        self._steps -= len(bounds)
        return bounds


def tightest_covers(labs: Floats, weights: Floats, needed: float) -> list[tuple[Pool, list[int]]]:
    """A cover from each of the most promising pools, the tightest first.

    The colours are distinct, and their weights reach `needed`.
    """
    pools = list(_pools(labs, weights, needed))
    steps = _SEARCH_STEPS // len(pools)
    covers = [(pool, pool.nearest()) for pool in pools]
    best = min(pool.spread(cover) for pool, cover in covers)
    for at, (pool, _) in enumerate(covers):
        # Long strides first, which are quick; then any gain at all.
        for stride in (0.95, 0.99, 1 - 1e-9):
            while best and (cover := pool.clique(best * stride, steps)):
                covers[at], best = (pool, cover), pool.spread(cover)
    return sorted(covers, key=lambda each: each[0].spread(each[1]))


def _pools(labs: Floats, weights: Floats, needed: float) -> Iterator[Pool]:
    points = uniform_coordinates(labs)
    members = [np.array([at]) for at in range(len(labs))]
    cell = float(np.ptp(points, axis=0).max()) / 256
    merged_labs, merged_points, merged_weights = labs, points, weights
    while (balls := _balls(merged_points, merged_weights, needed)) is None:
        _, cell_of = np.unique(np.floor(points / cell), axis=0, return_inverse=True)
        counts = np.bincount(cell_of)
        members = np.split(np.argsort(cell_of, kind="stable"), counts.cumsum()[:-1])
        merged_labs, merged_points = (
            np.stack([np.bincount(cell_of, axis) / counts for axis in values.T], axis=1)
            for values in (labs, points)
        )
        merged_weights = np.bincount(cell_of, weights).astype(float)
        cell *= 1.4
    tree, centres, sizes = balls
    size = min(max(_SMALLEST_POOL, int(_POOL_IN_COVERS * sizes[0])), len(members))
    most = 1 if size == len(members) else min(_MOST_POOLS, 1 + _PAIRS_IN_POOLS // size**2)
    taken: set[int] = set()
    for centre, cover_size in zip(centres.tolist(), sizes.tolist(), strict=True):
        if centre not in taken:
            near = np.atleast_1d(tree.query(merged_points[centre], max(size, cover_size))[1])
            taken.update(near[: max(cover_size, size // 4)].tolist())
            parts = [members[at] for at in near]
            yield Pool(parts, merged_labs[near], merged_weights[near], needed)
            if not (most := most - 1):
                return


def _balls(points: Floats, weights: Floats, needed: float) -> tuple[Any, Indices, Indices] | None:
    """The centres of balls that hold the weight, tightest first, and the colours in each.

    None where that takes too many colours.
    """
    from scipy.spatial import KDTree  # slow to load, and only a search needs it

    usual = needed / weights.mean()
    if usual > _LARGEST_COVER:
        return None
    tree = KDTree(points)
    neighbours = min(int(2 * usual) + 8, len(points))
    stride = 1 + len(points) * neighbours // _NEIGHBOUR_QUERIES
    centres = np.argsort(-weights, kind="stable")[::stride]
    radii, near = tree.query(points[centres], range(1, neighbours + 1))
    enough = weights[near].cumsum(axis=1) >= needed
    rows = np.flatnonzero(enough[:, -1])
    if not len(rows):
        return None
    last = enough[rows].argmax(axis=1)
    order = np.argsort(radii[rows, last], kind="stable")
    return tree, centres[rows[order]], last[order] + 1
