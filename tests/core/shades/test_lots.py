"""The choice of a shade lot."""

import numpy as np
import pytest

from slabtrace.shades.difference import delta_e, delta_e_table, spread
from slabtrace.shades.lots import Candidate, closest_lot, simplest_lot
from tests.support.yards import best_spread, small_order, yard

GREY = (60.0, 1.0, 4.0)


def slabs(block, numbers, lab=GREY, bundle=""):
    return [Candidate(f"{block}/{n}", 5, lab, block, f"{block}/{n}", bundle) for n in numbers]


def ids(lot):
    return [piece.id for piece in lot]


def spread_of(lot):
    return spread([piece.lab for piece in lot])


def test_lot_is_within_two_percent_of_the_best_on_200_yards():
    for seed in range(200):
        pieces, area_m2 = small_order(seed)
        lot = closest_lot(pieces, area_m2)
        assert len(set(lot)) == len(lot)
        assert sum(piece.area_m2 for piece in lot) >= area_m2 - 1e-6
        assert spread_of(lot) <= 1.0201 * best_spread(pieces, area_m2), seed


@pytest.mark.parametrize(("pieces", "tile_m2", "area_m2"), [(2000, None, 60), (3000, 0.09, 90)])
def test_a_large_yard_gives_a_tighter_lot_than_the_nearest_to_a_slab(pieces, tile_m2, area_m2):
    stock = yard(1, pieces, in_a_block=40, tile_m2=tile_m2)
    lot = closest_lot(stock, area_m2)
    assert area_m2 - 1e-6 <= sum(piece.area_m2 for piece in lot) < area_m2 + 7
    nearest = sorted(stock, key=lambda piece: delta_e(piece.lab, stock[0].lab))[: len(lot)]
    assert spread_of(lot) < spread_of(nearest)


def test_all_of_the_stock_can_be_picked():
    stock = yard(2, 500, tile_m2=0.09)
    assert len(closest_lot(stock, 45)) == 500


def test_a_tie_goes_to_one_block():
    stock = slabs("A", [1, 2]) + slabs("B", [1, 3, 5]) + slabs("C", [1, 2])
    assert ids(closest_lot(stock, 15)) == ["B/1", "B/3", "B/5"]


def test_a_near_tie_goes_to_one_block():
    mixed = slabs("A", [1]) + slabs("B", [1], (61.0, 1.0, 4.0))
    whole = slabs("C", [1], (39.0, 1.0, 4.0)) + slabs("C", [2], (40.01, 1.0, 4.0))
    assert spread_of(mixed) < spread_of(whole)
    assert ids(closest_lot(mixed + whole, 10)) == ["C/1", "C/2"]


def test_a_tie_goes_to_consecutive_slabs():
    stock = slabs("A", [1, 3, 4, 6, 9, 10, 11, 13]) + slabs("B", [1, 3, 5])
    assert ids(closest_lot(stock, 15)) == ["A/9", "A/10", "A/11"]


def test_a_tie_goes_to_fewer_bundles():
    stock = slabs("A", [1, 2], bundle="X") + slabs("A", [3, 4, 5], bundle="Y")
    assert ids(closest_lot(stock, 15)) == ["A/3", "A/4", "A/5"]
    apart = slabs("A", [1, 5, 9], bundle="X") + slabs("A", [3, 7], bundle="Y")
    assert ids(simplest_lot(apart, 15)) == ["A/1", "A/5", "A/9"]


def test_spread_of_many_colours_equals_that_of_all_pairs():
    labs = np.random.default_rng(0).normal([55, 3, 9], [3, 1, 2], (700, 3))
    table = delta_e_table(labs, labs)
    assert spread(labs) == pytest.approx(table.max())
    assert table[3, 5] == pytest.approx(delta_e(labs[3], labs[5]))
