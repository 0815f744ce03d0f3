"""Made-up yards for the shade lot search, and an exhaustive search to compare it with."""

import numpy as np

from slabtrace.shades.difference import delta_e_table
from slabtrace.shades.lots import Candidate


def yard(seed, pieces, *, in_a_block=None, tile_m2=None):
    """Blocks of one variety, whose shade drifts from slab to slab. The oldest block comes first."""
    rng = np.random.default_rng(seed)
    variety = rng.uniform([25, -6, -8], [85, 14, 22])
    found = []
    while len(found) < pieces:
        block = f"B{len(found)}"
        lab = variety + rng.normal(0, [2.5, 0.7, 1.4])
        area_m2 = tile_m2 or rng.uniform(3, 6.5)
        for number in range(1, 1 + (in_a_block or rng.integers(2, 7))):
            lab = lab + rng.normal(0, [0.15, 0.05, 0.08])
            measured = tuple((lab + rng.normal(0, [0.6, 0.2, 0.35])).round(2).tolist())
            share = 1 if tile_m2 or rng.random() > 0.2 else rng.uniform(0.2, 0.8)
            id_, bundle = f"{block}/{number}", f"{block}-{number // 8}"
            found.append(Candidate(id_, round(area_m2 * share, 4), measured, block, id_, bundle))
    return found[:pieces]


def best_spread(pieces, area_m2):
    """Over every subset."""
    labs = [piece.lab for piece in pieces]
    gaps = delta_e_table(labs, labs)
    areas, spreads = np.zeros(1), np.zeros(1)
    for at, piece in enumerate(pieces):
        reach = np.zeros(1)
        for gap in gaps[at, :at]:
            reach = np.concatenate([reach, np.maximum(reach, gap)])
        spreads = np.concatenate([spreads, np.maximum(spreads, reach)])
        areas = np.concatenate([areas, areas + piece.area_m2])
    return spreads[areas >= area_m2].min()


def small_order(seed):
    """A yard of 10 to 18 slabs, and an area of 15 to 70% of it."""
    rng = np.random.default_rng([seed, 1])
    pieces = yard(seed, rng.integers(10, 19))
    return pieces, rng.uniform(0.15, 0.7) * sum(piece.area_m2 for piece in pieces)
