"""Chooses a shade lot: the pieces that cover an area with the smallest spread of shade."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from slabtrace.records import Lab
from slabtrace.shades.cover import Pool, tightest_covers
from slabtrace.shades.difference import delta_e_table, extremes, spread

# Spreads that differ by less than this share are a tie, which the pieces' origin decides.
_TIE = 0.02
_BLOCKS_TRIED, _STEPS_FOR_A_BLOCK = 12, 10_000
# Areas are added in floating point, so an exact cover may fall short by this many m².
SLACK_M2 = 1e-6
_NUMBER = re.compile(r"(\d{1,18})")


class Candidate(NamedTuple):
    """A piece that may be picked.

    Attributes:
        slab: The slab that it is, or was cut from. The last number in it is its place in the block.
        bundle: Its container; for a loose piece, its location.
    """

    id: str
    area_m2: float
    lab: Lab | None = None
    block: str | None = None
    slab: str = ""
    bundle: str = ""


def closest_lot(pieces: Sequence[Candidate], area_m2: float) -> list[Candidate]:
    """Of pieces that all have a shade, and together cover the area."""
    needed = area_m2 - SLACK_M2
    by_shade: dict[Lab | None, list[Candidate]] = defaultdict(list)
    for piece in pieces:
        by_shade[piece.lab].append(piece)
    groups = list(by_shade.values())
    weights = np.array([sum(piece.area_m2 for piece in group) for group in groups])
    if weights.max() >= needed:
        ties = [group for group, weight in zip(groups, weights, strict=True) if weight >= needed]
    else:
        ties = list(_ties(groups, tightest_covers(np.array(list(by_shade)), weights, needed)))
    return min((simplest_lot(tie, area_m2) for tie in ties), key=complexity)


def within_reach(pieces: list[Candidate], area_m2: float, shades: list[Lab]) -> list[Candidate]:
    """The pieces that widen the spread of `shades` no more than a cover of the area must."""
    gaps = delta_e_table(np.array([piece.lab for piece in pieces]), extremes(shades)).max(axis=1)
    order = np.argsort(gaps)
    areas = np.cumsum([pieces[at].area_m2 for at in order])
    last = min(int(np.searchsorted(areas, area_m2 - SLACK_M2)), len(pieces) - 1)
    reach = max(gaps[order[last]], spread(shades))
    return [piece for piece, gap in zip(pieces, gaps, strict=True) if gap <= reach]


def _ties(
    groups: list[list[Candidate]], covers: list[tuple[Pool, list[int]]]
) -> Iterator[list[Candidate]]:
    """Sets of pieces within which any cover has the best spread, or as good as."""
    limit = covers[0][0].spread(covers[0][1]) * (1 + _TIE)

    def pieces_in(pool: Pool, chosen: list[int]) -> list[Candidate]:
        return [piece for at in pool.colours(chosen) for piece in groups[at]]

    for rank, (pool, cover) in enumerate(covers):
        if rank == 0 or pool.spread(cover) <= limit:
            yield pieces_in(pool, pool.widened(cover, limit))
        by_block: dict[str, np.ndarray] = defaultdict(np.zeros_like(pool.weights).copy)
        for at in range(len(pool.weights)):
            for piece in pieces_in(pool, [at]):
                if piece.block:
                    by_block[piece.block][at] += piece.area_m2
        largest = sorted(by_block.values(), key=lambda weights: -weights.sum())
        for weights in largest[:_BLOCKS_TRIED]:
            if of_block := pool.clique(limit, _STEPS_FOR_A_BLOCK, weights):
                yield pieces_in(pool, pool.widened(of_block, limit))


def simplest_lot(pieces: Sequence[Candidate], area_m2: float) -> list[Candidate]:
    """Whatever their shade: the fewest blocks, then consecutive slabs, then the fewest bundles."""
    in_block: dict[str | None, float] = defaultdict(float)
    in_bundle: dict[str, float] = defaultdict(float)
    for piece in pieces:
        in_block[piece.block] += piece.area_m2
        in_bundle[piece.bundle] += piece.area_m2

    def block_rank(piece: Candidate) -> tuple[float, str]:
        return (-in_block[piece.block], piece.block) if piece.block else (0, "")

    by_slab = sorted(pieces, key=lambda p: (block_rank(p), natural_key(p.slab), natural_key(p.id)))
    by_bundle = sorted(by_slab, key=lambda p: (block_rank(p), -in_bundle[p.bundle], p.bundle))
    lots = (_best_run(order, area_m2 - SLACK_M2) for order in (by_slab, by_bundle))
    return min(lots, key=complexity)


def _best_run(pieces: list[Candidate], needed: float) -> list[Candidate]:
    """The run of neighbours in the list that covers the area with the fewest breaks."""
    areas = np.array([0, *accumulate(piece.area_m2 for piece in pieces)])
    ends = np.searchsorted(areas, areas[:-1] + needed)
    starts = np.flatnonzero(ends <= len(pieces))
    if not len(starts):
        return pieces
    ends = ends[starts]
    steps = [(False, False, False), *(_breaks(*pair) for pair in pairwise(pieces))]
    breaks = np.cumsum(steps, axis=0)
    blocks, slabs, bundles = (breaks[ends - 1] - breaks[starts]).T
    best = np.lexsort(((areas[ends] - areas[starts]).round(4), bundles, slabs, blocks))[0]
    return pieces[starts[best] : ends[best]]


def _breaks(first: Candidate, second: Candidate) -> tuple[bool, bool, bool]:
    other_block = first.block != second.block
    return other_block, other_block or not _adjacent(first, second), first.bundle != second.bundle


def _adjacent(first: Candidate, second: Candidate) -> bool:
    if first.slab == second.slab:
        return True
    (*stem, number, end), (*next_stem, next_number, next_end) = (
        ("", 0, *natural_key(piece.slab)) for piece in (first, second)
    )
    return (stem, end) == (next_stem, next_end) and next_number == int(number) + 1


def complexity(lot: list[Candidate]) -> tuple[int, int, int, float]:
    """Its blocks, its runs of consecutive slabs, its bundles, and last its area."""
    in_order = sorted(lot, key=lambda piece: (piece.block or "", natural_key(piece.slab)))
    return (
        len({piece.block or piece.id for piece in lot}),
        1 + sum(_breaks(*pair)[1] for pair in pairwise(in_order)),
        len({piece.bundle for piece in lot}),
        round(sum(piece.area_m2 for piece in lot), 4),
    )


def natural_key(id: str) -> tuple[str | int, ...]:
    """Sorts B/2 before B/10. Text and numbers take turns, and text comes first and last.

    >>> natural_key("B-7/02")
    ('B-', 7, '/', 2, '')
    """
    parts = _NUMBER.split(id)
    return tuple(int(part) if at % 2 else part for at, part in enumerate(parts))
