"""Recalls and stocktakes of a small plant on real Redis."""

from datetime import timedelta

import pytest

from slabtrace.errors import NotFound
from slabtrace.orders import recall
from slabtrace.stocktake import stocktake
from tests.support.line import START, message, retraction
from tests.support.small_yard import ship, yard


@pytest.fixture
def line(line):
    yard(line)
    line.send(
        message("order", 5, order="O-1", customer="Acme"),
        message("cut", 6, slab="A/1", pieces=["t1", "t2"], size_mm=[1000, 1000, 20]),
        *ship(["t1", "A/2"], "C-1", "O-1", 7),
        message("reserve", 9, order="O-1", slabs=["B/1"]),
    )
    return line


def ids(found):
    return [each.id for each in found]


def test_a_block_gives_all_of_its_stone_and_where_it_went(line):
    line.send(message("label", 99, slab="t1", variety="Grey"))
    stones = {stone.id: stone for stone in recall(line.client, "A").stones}
    assert list(stones) == ["A", "A/1", "A/2", "A/3", "A/4", "t1", "t2"]
    gone, left = stones["t1"], stones["t2"]
    assert (gone.state, gone.order, gone.customer, gone.container) == (
        "shipped",
        "O-1",
        "Acme",
        "C-1",
    )
    assert gone.date == START + timedelta(minutes=8)
    assert (left.state, left.location, left.date) == ("in_stock", "Bay 1", None)


def test_a_recall_starts_from_a_slab_a_piece_an_order_or_a_crate(line):
    assert ids(recall(line.client, "A/1").stones) == ["A/1", "t1", "t2"]
    assert recall(line.client, "t1", "block") == recall(line.client, "A")
    assert sorted(ids(recall(line.client, "O-1").stones)) == ["A/2", "B/1", "t1"]
    assert sorted(ids(recall(line.client, "C-1").stones)) == ["A/2", "t1"]
    with pytest.raises(NotFound, match="no order has the ID 'A'"):
        recall(line.client, "A", "order")


def test_a_mis_scan_is_not_recalled_as_a_stone(line):
    line.send(*(message("move", 20, slab=id_, location="Bay 1") for id_ in ("O-1", "typo")))
    assert sorted(ids(recall(line.client, "O-1").stones)) == ["A/2", "B/1", "t1"]
    with pytest.raises(NotFound):
        recall(line.client, "typo")


def test_one_hold_covers_a_block_and_an_order_has_one_for_each_piece(line):
    assert [hold.slab for hold in recall(line.client, "A").holds("QA")] == ["A"]
    assert [hold.slab for hold in recall(line.client, "O-1").holds("QA")] == ["B/1"]
    assert recall(line.client, "C-1").holds("QA") == []


def test_a_count_finds_what_differs_and_changes_no_record(line):
    line.send(message("pack", 10, container="K", slabs=["B/3", "B/4"]))
    before = list(line.client.records())
    found = ["A/3", "B/1", "K", "t1", "a-04"]
    line.send(message("count", 20, location="bay 1", slabs=found))
    line.send(message("count", 21, location="Bay 2", slabs=["B/2", "t2"]))
    result = stocktake(line.client, "BAY 1")
    assert (result.location, result.matched, result.containers) == ("Bay 1", 1, ["K"])
    assert [(d.id, d.found_at) for d in result.missing] == [("A/4", None), ("t2", "Bay 2")]
    assert ids(result.misplaced) == ["B/1", "B/3", "B/4"]
    unexpected = [(d.id, d.state, d.likely) for d in result.unexpected]
    assert unexpected == [("t1", "shipped", None), ("a-04", "unknown", "A/4")]
    assert list(line.client.records()) == before


def test_stone_that_is_handled_after_a_count_is_no_difference(line):
    count = message("count", 20, location="Bay 1", slabs=["A/3", "A/4", "t2"])
    line.send(
        count, message("ship", 21, slab="A/3"), message("move", 22, slab="B/2", location="Bay 1")
    )
    result = stocktake(line.client, "Bay 1")
    assert (result.missing, result.misplaced, result.unexpected) == ([], [], [])
    line.send(retraction(count, 23))
    with pytest.raises(NotFound, match="has not been counted"):
        stocktake(line.client, "Bay 1")
