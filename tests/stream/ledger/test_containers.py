from slabtrace.records import AlertRaised
from tests.support.line import labels, message, reading, reflectance, retraction


def where(record):
    return record.state, record.container, record.location


def test_a_move_applies_to_what_the_crate_held_at_that_time(line):
    line.send(*labels("in", "out", "late"), message("move", 3, container="C", location="bay 1"))
    line.send(message("pack", 4, container="C", slabs=["late"]))
    line.send(message("unpack", 2, container="C", slabs=["out"]))
    line.send(message("pack", 1, container="C", slabs=["in", "out"]))
    assert where(line["in"]) == ("in_stock", "C", "bay 1")
    assert where(line["out"]) == ("in_stock", None, None)
    assert where(line["late"]) == ("in_stock", "C", "bay 1")
    assert line.client.container("C").slabs == ["in", "late"]


def test_a_shipped_crate_is_reused(line):
    line.send(
        message("pack", 1, container="C", slabs=["old"]),
        message("ship", 2, container="C", order="A-1"),
        message("move", 3, container="C", location="packing"),
        message("pack", 4, container="C", slabs=["new"]),
        message("move", 5, container="C", location="bay 2"),
        message("ship", 6, container="C", order="A-2"),
        message("return", 7, container="C"),
    )
    assert (*where(line["old"]), line["old"].order) == ("shipped", "C", None, "A-1")
    assert (*where(line["new"]), line["new"].order) == ("in_stock", "C", None, None)


def test_a_piece_packed_elsewhere_has_left_its_first_crate(line):
    repack = message("pack", 2, container="D", slabs=["P"])
    line.send(message("pack", 1, container="C", slabs=["P"]), repack)
    line.send(message("ship", 3, container="C"))
    assert where(line["P"]) == ("in_stock", "D", None)
    assert [step.kind for step in line.client.trace("P").history] == ["pack", "pack"]
    line.send(retraction(repack, 4))
    assert where(line["P"]) == ("shipped", "C", None)


def test_a_crate_and_a_slab_may_share_an_id(line):
    line.send(*labels("1", "2"))
    line.send(message("pack", 1, container="1", slabs=["2"]), message("scrap", 2, slab="1"))
    assert (line["1"].state, line["2"].state) == ("scrapped", "in_stock")


def test_mixed_varieties_raise_an_alert_until_they_are_sorted_out(line):
    line.send(reading("A", "Red", 0), reading("B", "Green", 0))
    line.send(message("pack", 1, container="C", slabs=["A", "B"]))
    assert [(a.container, a.kind) for a in line.events(AlertRaised)] == [("C", "mixed_crate")]
    line.send(message("unpack", 2, container="C", slabs=["B"]))
    assert line.client.container("C").alerts == []


def test_a_piece_far_in_shade_is_named(line):
    pale = [1.8 * value for value in reflectance("Grey", 0)]
    line.send(message("label", 0, slab="S", variety="Grey"))
    line.send(message("cut", 1, slab="S", pieces=[*"ABCD"]))
    line.send(*(reading(p, "Grey", 2) for p in "ABC"), reading("D", "Grey", 2, reflectance=pale))
    line.send(message("pack", 3, container="C", slabs=[*"ABCD"]))
    [alert] = line.client.container("C").alerts
    assert (alert.kind, alert.text[:2]) == ("off_shade", "D ")


def test_a_piece_returned_by_itself_is_no_part_of_the_crates_next_load(line):
    line.send(*labels("A", "B"))
    line.send(message("pack", 0, container="K", slabs=["A"]), message("ship", 1, container="K"))
    line.send(message("return", 2, slab="A"), message("pack", 3, container="K", slabs=["B"]))
    assert (line["A"].state, line["A"].container) == ("in_stock", None)
    assert line.client.container("K").slabs == ["B"]


def test_a_piece_is_where_its_crate_or_its_parent_was(line, send):
    send(
        *labels("S"),
        message("move", 1, slab="S", location="Saw"),
        message("cut", 2, slab="S", pieces=["P", "Q"]),
        message("move", 3, container="C", location="Bay 2"),
        message("pack", 4, container="C", slabs=["P"]),
    )
    assert (line["P"].location, line["Q"].location) == ("Bay 2", "Saw")
    assert line.client.container("C").alerts == []
    send(message("ship", 5, container="C"))
    assert line["P"].location is line.client.container("C").location is None
    send(message("return", 6, slab="P"))
    assert where(line["P"]) == ("in_stock", None, None)


def test_a_slab_that_is_moved_alone_has_left_its_bundle(line, send):
    send(*labels("S", "T"), message("pack", 1, container="C", slabs=["S", "T"]))
    send(message("move", 2, slab="S", location="Bridge saw 2"), message("ship", 3, container="C"))
    assert where(line["S"]) == ("in_stock", None, "Bridge saw 2")
    assert [shipment.slabs for shipment in line.client.container("C").shipments] == [["T"]]
