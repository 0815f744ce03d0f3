"""Picks from a small plant on real Redis."""

import pytest

from slabtrace.errors import BadInput
from slabtrace.orders import NotEnoughStock, pick
from slabtrace.stock import Filter, Stock
from tests.support.line import message, model_file, reading
from tests.support.small_yard import block, use_catalogue, yard


def picked(line, *arguments, **options):
    return [piece.id for piece in pick(line.client, *arguments, **options).pieces]


def test_the_closest_shades_are_picked_by_an_alias(line):
    yard(line)
    lot = pick(line.client, "gris  PERLA", 20)
    assert [(p.id, p.area_m2, p.location) for p in lot.pieces] == [
        (f"A/{number}", 5, "Bay 1") for number in (1, 2, 3, 4)
    ]
    assert (lot.variety, lot.thickness_mm, lot.area_m2) == ("Grey", 20, 20)
    assert 0.3 < lot.spread < 1


def test_stone_that_is_not_free_is_never_picked(line):
    line.use_model(model_file())
    line.send(*block("A", [1.0] * 6 + [None]), reading("A/7", "Red", 4))
    line.send(
        message("hold", 5, slab="A/1", by="QA"),
        message("reserve", 5, order="O", slabs=["A/2"]),
        message("pack", 5, container="C", slabs=["A/3"], order="P"),
        message("ship", 5, slab="A/4"),
        message("pack", 5, container="bundle", slabs=["A/5"]),
    )
    assert picked(line, "Grey", 10) == ["A/5", "A/6"]
    with pytest.raises(NotEnoughStock, match="only 10 m² of Grey is free, and 11 m²") as refusal:
        pick(line.client, "Grey", 11)
    for cause in ("on hold", "reserved", "packed for an order", "doubtful"):
        assert f"1 {cause}" in str(refusal.value)


def test_a_variety_that_the_catalogue_lacks_is_picked_by_its_own_name(line):
    use_catalogue(line)
    line.send(message("label", 0, slab="N", variety="Azul", size_mm=[2500, 2000, 20]))
    line.send(message("label", 0, slab="unsized", variety="Azul"))
    assert [alert.kind for alert in line["N"].alerts] == ["unknown_variety"]
    assert picked(line, "Azul", 5) == ["N"]
    with pytest.raises(NotEnoughStock, match="passed over: 1 with no size"):
        pick(line.client, "Azul", 6)


def test_a_lot_has_one_thickness_and_one_finish(line):
    line.send(*block("A", [1.0, 1.0, 1.2]), *block("T", [1.0, 1.1], size_mm=[2500, 2000, 30]))
    line.send(message("describe", 2.5, slab="A/2", finish="Flamed"))
    assert picked(line, "Grey", 10) == ["T/1", "T/2"]
    assert picked(line, "Grey", 10, 20) == ["A/1", "A/3"]
    assert picked(line, "Grey", 5, finish="FLAMED") == ["A/2"]
    with pytest.raises(NotEnoughStock, match="in one thickness and finish"):
        pick(line.client, "Grey", 15)


def test_a_yard_with_no_shades_is_picked_by_block(line):
    line.send(*block("A", [None] * 2), *block("B", [None] * 4))
    lot = pick(line.client, "Grey", 12)
    assert ([piece.id for piece in lot.pieces], lot.spread) == (["B/1", "B/2", "B/3"], None)


def test_more_for_an_order_keeps_near_its_shade(line):
    yard(line)
    assert picked(line, "Grey", 5, exclude=["B/1"], match=[line["B/1"].lab]) == ["B/2"]


@pytest.mark.parametrize("area_m2", [0, -1, float("nan"), float("inf")])
def test_an_impossible_area_is_refused(line, area_m2):
    with pytest.raises(BadInput, match="the area must be a number above 0"):
        pick(line.client, "Grey", area_m2)


def test_a_misspelt_variety_names_the_likely_one(line):
    yard(line)
    with pytest.raises(NotEnoughStock, match="did you mean Grey"):
        pick(line.client, "Gris Prela", 5)


def test_stock_filters(line):
    yard(line)
    line.send(
        message("describe", 5, slab="A/1", finish="honed", attributes={"Grade": "First"}),
        message("describe", 5, slab="B/1", size_mm=[1000, 1000, 30], attributes={"Grade": "B"}),
        message("reserve", 6, order="O", slabs=["A/2", "B/2"]),
    )
    for fields, ids in [
        ({"thickness_mm": 30}, ["B/1"]),
        ({"finish": "Honed", "variety": "gris perla"}, ["A/1"]),
        ({"attribute": "grade"}, ["A/1", "B/1"]),
        ({"attribute": "grade = first"}, ["A/1"]),
        ({"order": "O", "location": "bay 2"}, ["B/2"]),
        ({"order": "O", "block": "A"}, ["A/2"]),
        ({"block": "none such"}, []),
    ]:
        found = Stock(line.client, Filter(**fields)).pieces()
        assert [record.id for record in found.slabs] == ids, fields
        assert found.amount.area_m2 == sum(line[id_].area_m2 for id_ in ids)
