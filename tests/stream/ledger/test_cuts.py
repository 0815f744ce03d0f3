"""A cut never adds area, and loses none."""

import pytest

from slabtrace.stock import Stock
from tests.support.line import kinds, labels, message, retraction

SLAB = [3000, 2000, 20]


def area(line):
    return Stock(line.client).amount().area_m2


@pytest.mark.parametrize("in_one_message", [True, False])
def test_the_remnant_stays_at_its_new_size(line, send, in_one_message):
    sizes = {"V-1a": [1000, 2000, 20], "V-1": [2000, 2000, 20]}
    cuts = [message("cut", 2, slab="V-1", pieces=list(sizes), size_mm=list(sizes.values()))]
    if not in_one_message:
        cuts = [
            message("cut", 2 + at, slab="V-1", pieces=[piece], size_mm=size)
            for at, (piece, size) in enumerate(sizes.items())
        ]
    send(*labels("V-1", size_mm=SLAB), message("move", 1, slab="V-1", location="Saw"), *cuts)
    remnant, piece = line["V-1"], line["V-1a"]
    assert (remnant.stock, remnant.area_m2, remnant.pieces) == (True, 4, ["V-1a"])
    assert (remnant.flags, remnant.alerts, area(line)) == ([], [], 6)
    send(message("move", 5, slab="V-1", location="Rack"))
    assert (line["V-1"].location, line["V-1a"], piece.location) == ("Rack", piece, "Saw")


def test_a_remnant_with_no_size_does_not_keep_the_old_one(line, send):
    cut = message("cut", 1, slab="S", pieces=["P", "S"], size_mm=[[1000, 2000, 20], None])
    send(*labels("S", size_mm=SLAB), cut)
    assert (line["S"].stock, line["S"].size_mm, area(line)) == (True, None, 2)


def test_polishing_a_remnant_leaves_the_earlier_pieces_as_they_were(line, send):
    send(*labels("S", finish="sawn"), message("cut", 1, slab="S", pieces=["before", "S"]))
    send(message("describe", 2, slab="S", finish="polished"))
    send(message("cut", 3, slab="S", pieces=["after"]))
    assert (line["before"].finish, line["after"].finish) == ("sawn", "polished")


@pytest.mark.parametrize(
    ("whole", "piece", "count", "fits"),
    [
        (SLAB, [9000, 3000, 20], 2, False),
        (SLAB, [2000, 2000, 20], 2, False),
        (SLAB, [4000, 100, 20], 1, False),
        (SLAB, [2000, 1500, 20], 2, True),
        ([3000, 2000, 50], SLAB, 2, True),
        ([3000, 2000, 400], SLAB, 16, True),
        ([3000, 2000, 400], SLAB, 30, False),
    ],
)
def test_pieces_larger_than_their_parent_raise_an_alert(line, whole, piece, count, fits):
    pieces = [f"P{n}" for n in range(count)]
    line.send(
        *labels("S", size_mm=whole), message("cut", 1, slab="S", pieces=pieces, size_mm=piece)
    )
    expected = [] if fits else ["oversize_cut"]
    assert kinds(line["S"].alerts) == kinds(line["P0"].alerts) == expected
    assert (area(line) > 0) == fits


def test_an_oversize_cut_ends_by_a_new_size_or_a_persons_word(line, send):
    first, second = (message("cut", n, slab="S", pieces=[f"P{n}"], size_mm=SLAB) for n in (1, 2))
    send(*labels("S", size_mm=SLAB), first, second)
    assert (line["P1"].area_m2, line["P2"].area_m2) == (6, None)
    send(dismissal := message("dismiss", 3, slab="S", alert="oversize_cut", by="QA"))
    assert (line["P2"].alerts, area(line)) == ([], 12)
    send(retraction(dismissal, 4), message("describe", 5, slab="S", size_mm=[3000, 4000, 20]))
    assert (line["S"].alerts, area(line)) == ([], 12)


def sized(slab, minute, length, width=2000):
    return message("describe", minute, slab=slab, size_mm=[length, width, 20])


@pytest.mark.parametrize("second", ["B", "S"], ids=["piece", "remnant"])
@pytest.mark.parametrize("length", [2500, 9000])
def test_sizes_that_come_after_the_cut_add_no_area(line, send, second, length):
    cut = message("cut", 1, slab="S", pieces=["A", second])
    send(*labels("S", size_mm=SLAB), cut, sized("A", 2, 1000), sized(second, 3, length))
    assert (line["A"].alerts, kinds(line[second].alerts), area(line)) == ([], ["oversize_cut"], 2)
    send(dismissal := message("dismiss", 4, slab=second, by="QA"))
    assert (line[second].alerts, area(line)) == ([], 2 + length / 500)
    send(retraction(dismissal, 5), sized(second, 6, 2000))
    assert (line[second].alerts, area(line)) == ([], 6)


def test_correcting_one_piece_ends_the_alert_of_its_whole_cut(line, send):
    sizes = [[1000, 2000, 20], [20000, 2000, 20]]
    cut = message("cut", 1, slab="S", pieces=["A", "B"], size_mm=sizes)
    send(*labels("S", size_mm=SLAB), cut, sized("B", 2, 2000))
    assert (line["S"].alerts, line["A"].alerts, area(line)) == ([], [], 6)


@pytest.mark.parametrize("middle", ["M", "S"], ids=["piece", "remnant"])
@pytest.mark.parametrize("size_mm", [None, [9000, 3000, 20]], ids=["unsized", "oversize"])
def test_a_second_cut_adds_no_area_either(line, send, middle, size_mm):
    send(
        *labels("S", size_mm=SLAB),
        message("cut", 1, slab="S", pieces=["A", middle], size_mm=size_mm),
        message("cut", 2, slab=middle, pieces=["X", "Y"], size_mm=[4500, 3000, 20]),
    )
    assert (kinds(line[middle].alerts), area(line)) == (["oversize_cut"], 0)


def test_a_cut_with_a_remnant_may_be_sent_twice(line, send):
    sizes = [[1000, 2000, 20], [2000, 2000, 20]]
    cuts = [message("cut", n, slab="S", pieces=["A", "S"], size_mm=sizes) for n in (1, 2)]
    send(*labels("S", size_mm=SLAB), *cuts)
    assert (line["S"].alerts, area(line)) == ([], 6)


def test_a_cut_that_does_not_hold_resizes_nothing(line, send):
    send(
        *labels("S", "T", size_mm=SLAB),
        message("cut", 1, slab="S", pieces=["A"], size_mm=[1500, 2000, 20]),
        message("cut", 2, slab="T", pieces=["A"], size_mm=[500, 500, 20]),
    )
    assert (line["A"].parent, line["A"].area_m2) == ("S", 3)
    assert kinds(line["A"].alerts) == ["reused_slab_id"]


def test_a_description_changes_no_variety_and_its_attributes_are_inherited(line, send):
    send(
        *labels("B"),
        message("describe", 1, slab="B", attributes={"supplier": "Pardo", "grade": "A"}),
        message("cut", 2, slab="B", pieces=["S"]),
        message("describe", 3, slab="S", size_mm=SLAB, finish="Honed", attributes={"grade": ""}),
        message("describe", 4, slab="S", stage="resin"),
    )
    slab = line["S"]
    assert (slab.variety, slab.source, slab.area_m2) == ("Grey", "inherited", 6)
    assert (slab.finish, slab.stage, slab.attributes) == ("honed", "resin", {"supplier": "Pardo"})


def test_a_slab_that_is_cut_into_itself_never_gains_area(line, send):
    send(*labels("S", size_mm=SLAB), message("cut", 1, slab="S", pieces=["S"]))
    assert area(line) == 6
    send(message("cut", 2, slab="S", pieces=["P"], size_mm=[1000, 2000, 20]))
    send(message("cut", 3, slab="S", pieces=["S"]))
    assert (line["S"].stock, area(line)) == (True, 2)


def test_cutting_a_mis_scanned_id_adds_no_area(line, send):
    send(*labels("S-1", size_mm=SLAB), message("cut", 1, slab="s1", pieces=["P"], size_mm=SLAB))
    assert (kinds(line["s1"].alerts), area(line)) == (["unknown_id"], 6)
