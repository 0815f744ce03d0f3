import msgspec

from slabtrace.records import Corrected, Labelled
from tests.support.line import message, reading, retraction


def flags(record):
    return [flag.kind for flag in record.flags]


def labelled(line):
    entries = line.redis.xrange("slabtrace:labelled")
    found = [msgspec.json.decode(fields[b"data"], type=Labelled) for _, fields in entries]
    return [(entry.slab, entry.block, entry.variety, entry.corrects) for entry in found]


def test_a_piece_may_arrive_before_its_parent(line):
    line.send(message("cut", 2, slab="S", pieces=["P2", "P1"], size_mm=[600, 300, 20]))
    line.send(message("cut", 1, slab="B", pieces=["S"]))
    line.send(message("label", 0, slab="B", variety="Red"))
    piece = line["P1"]
    assert (piece.variety, piece.source, piece.parent, piece.block) == (
        "Red",
        "inherited",
        "S",
        "B",
    )
    assert piece.size_mm == (600, 300, 20)
    assert (line["S"].pieces, line["S"].state) == (["P2", "P1"], "cut")
    trace = line.client.trace("S")
    assert [r.id for r in trace.ancestors + trace.pieces] == ["B", "P2", "P1"]


def test_a_correction_reaches_all_without_a_label_and_names_the_shipped(line):
    line.send(
        message("label", 0, slab="B", variety="Red"),
        message("cut", 1, slab="B", pieces=["S", "own"]),
        message("label", 2, slab="own", variety="Red"),
        message("cut", 3, slab="S", pieces=["here", "gone"]),
        message("ship", 4, slab="gone", order=17),
    )
    line.send(message("label", 5, slab="B", variety="Green"))
    assert [line[s].variety for s in ("here", "gone", "own")] == ["Green", "Green", "Red"]
    [news] = line.events(Corrected)
    assert (news.slab, news.was, news.variety, news.shipped) == ("B", "Red", "Green", ["gone"])
    assert line["gone"].order == "17"


def test_a_family_line_of_any_depth(line):
    line.send(*(message("cut", n, slab=f"R{n}", pieces=[f"R{n + 1}"]) for n in range(1200)))
    line.send(message("label", 0, slab="R0", variety="Red"))
    assert line["R1200"].variety == "Red"


def test_a_second_parent_is_flagged_on_both(line):
    line.send(message("cut", 2, slab="late", pieces=["P"]))
    first = message("cut", 1, slab="early", pieces=["P"])
    line.send(first)
    assert (line["P"].parent, flags(line["P"])) == ("early", ["second_parent"])
    assert (line["late"].pieces, flags(line["late"])) == ([], ["second_parent"])
    line.send(retraction(first, 3))
    assert (line["P"].parent, line["late"].pieces, flags(line["late"])) == ("late", ["P"], [])


def test_a_cycle_is_flagged_and_its_latest_cut_ignored(line):
    line.send(message("cut", 3, slab="C", pieces=["A"]))
    line.send(message("cut", 1, slab="A", pieces=["B"]), message("cut", 2, slab="B", pieces=["C"]))
    assert [line[slab].parent for slab in "ABC"] == [None, "A", "B"]
    assert "cycle" in flags(line["A"])
    assert (line["C"].pieces, flags(line["C"])) == ([], ["cycle"])


def test_activity_on_an_id_that_is_gone_is_flagged(line):
    line.send(message("cut", 1, slab="S", pieces=["P"]), message("ship", 2, slab="P"))
    line.send(reading("S", "Red", 0))
    assert flags(line["S"]) == []
    line.send(reading("S", "Red", 3), message("move", 3, slab="P", location="yard"))
    assert flags(line["S"]) + flags(line["P"]) == ["activity_after_cut", "activity_after_leaving"]
    assert (line["S"].state, line["P"].state) == ("cut", "shipped")


def test_the_labelled_stream_follows_labels_whichever_came_first(line):
    measured = reading("S", "Red", 2)
    line.send(measured, message("cut", 1, slab="B", pieces=["S"]))
    assert labelled(line) == []
    line.send(message("label", 0, slab="B", variety="Grey"))
    line.send(message("decide", 3, slab="S", variety="Red", by="QA"), measured)
    line.send(retraction(measured, 4))
    assert labelled(line) == [
        ("S", "B", "Grey", None),
        ("S", "B", "Red", "Grey"),
        ("S", "B", None, "Red"),
    ]


def test_a_cut_that_gives_no_piece_leaves_the_slab_in_stock(line):
    line.send(message("cut", 0, slab="twice", pieces=["twice"]))
    line.send(message("cut", 1, slab="B", pieces=["A"]), message("cut", 0, slab="A", pieces=["B"]))
    assert [line[slab].state for slab in ("twice", "A", "B")] == ["in_stock", "cut", "in_stock"]
