"""The pure rules of the check at the dock."""

from datetime import timedelta
from math import sqrt

import numpy as np
import pytest

from slabtrace.records import Held, LoadPiece, OrderRecord
from slabtrace_stream.ledger.rules.dock import check
from tests.support.line import START

ORDER = OrderRecord(id="O-1", variety="Grey", thickness_mm=20)


def piece(id, lightness=50.0, minute=0, **fields):
    fields = {"variety": "Grey", "thickness_mm": 20, "lab": (lightness, 1.0, 3.0)} | fields
    return LoadPiece(id=id, since=START + timedelta(minutes=minute), **fields)


def faults(pieces, order=ORDER, tolerance=None):
    return [(alert.slab, alert.kind) for alert in check(pieces, order, lambda _: tolerance)]


def grainy(rng, block, lightness, count, first_minute=0):
    """Pieces whose three readings each scatter by 6 in L*, as on a coarse granite."""
    for number in range(count):
        spots = rng.normal(lightness, 6, 3)
        error = spots.std(ddof=1) / sqrt(3)
        shade = {"shade_readings": 3, "shade_error": error, "block": block, "container": block}
        yield piece(f"{block}/{number}", spots.mean(), first_minute + number, **shade)


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"held": Held("cracks", "QA", START, "b")}, "held"),
        ({"reserved": "O-2"}, "wrong_order"),
        ({"variety": "Red"}, "wrong_variety"),
        ({"thickness_mm": 18}, "wrong_thickness"),
        ({"lab": (64.0, 1.0, 3.0)}, "off_shade"),
    ],
)
def test_each_kind_of_wrong_piece_is_named(fields, kind):
    assert faults([piece("a"), piece("b", minute=1, **fields)]) == [("b", kind)]


def test_a_right_load_passes_with_what_is_not_known_of_it():
    unknown = piece("c", variety=None, thickness_mm=None, lab=None)
    assert faults([piece("a", reserved="O-1"), piece("b", 51, thickness_mm=20.8), unknown]) == []


def test_the_tolerance_is_the_orders_then_the_varietys_then_a_default_under_six():
    load = [piece("a"), piece("b", 54.5, 1)]
    assert faults(load) == [("b", "off_shade")]
    assert faults(load, tolerance=5) == []
    assert faults(load, OrderRecord(id="O", max_delta_e=2), tolerance=5) == [("b", "off_shade")]


def test_the_default_widens_with_the_spread_within_a_block():
    def load(*shades):
        block = [piece(str(lightness), lightness, block="A") for lightness in shades]
        return [*block, piece("other", 53.5, 1, block="B")]

    assert faults(load(49.9, 50, 50.1)) == [("other", "off_shade")]
    assert faults(load(49.2, 50, 50.8)) == []


def test_two_slabs_of_one_block_get_the_loosest_default():
    load = [piece("a", block="B"), piece("b", 54.5, 1, block="B"), piece("c", 55.5, 2, block="B")]
    assert faults(load[:2]) == []
    assert faults(load) == faults(load[::2]) == [("c", "off_shade")]
    assert faults(load[:2], tolerance=4) == [("b", "off_shade")]


def test_a_block_of_two_shades_does_not_excuse_itself():
    load = [piece(f"{n:02}", 40 + n % 2 * 14 + n / 10, block="B") for n in range(12)]
    assert len(faults(load)) == 6


def test_among_pieces_packed_together_the_odd_one_is_blamed():
    assert faults([piece("a", 36), piece("b", 50), piece("c", 50.4)]) == [("a", "off_shade")]


def test_a_later_load_changes_no_alert_of_an_earlier_shipment():
    left = [piece("a", shipped=START), piece("b", 56, 1, shipped=START)]
    later = list(grainy(np.random.default_rng(0), "B", 56, 30, first_minute=-60))
    alerts = check(left, ORDER, lambda _: None)
    assert [alert.slab for alert in alerts] == ["b"]
    assert [a for a in check(left + later, ORDER, lambda _: None) if a.slab in "ab"] == alerts


def test_finishes_and_camera_shades_are_compared_among_themselves():
    others = [piece("b", 60, finish="flamed"), piece("c", 58, shade_source="camera")]
    assert faults([piece("a"), *others]) == []
    assert faults([*others, piece("d", 40, 1, shade_source="camera")]) == [("d", "off_shade")]


def test_the_scatter_of_readings_seldom_stops_a_load_and_hides_no_other_block():
    rng = np.random.default_rng(1)
    right = [[*grainy(rng, "A", 50, 8), *grainy(rng, "B", 50.5, 8, 10)] for _ in range(200)]
    wrong = [[*grainy(rng, "A", 43, 8), *grainy(rng, "B", 57, 8, 10)] for _ in range(50)]
    # The rate is just under 1%, which gives more than five of 200 once in a hundred seeds.
    assert sum(bool(faults(load)) for load in right) <= 5
    assert all(faults(load) for load in wrong)
