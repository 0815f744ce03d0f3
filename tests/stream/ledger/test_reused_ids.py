"""IDs of blocks, slabs and messages that are used again rewrite nothing."""

import json

from tests.support.line import START, kinds, labels, message, reading, retraction

MONTHS_LATER = 300 * 24 * 60


def test_a_blocks_number_is_used_again(line, send):
    send(
        *labels("B"),
        message("cut", 1, slab="B", pieces=["old"]),
        reading("old", "Grey", 2),
        message("ship", 3, slab="old"),
    )
    old = line["old"]
    send(
        *labels("B", variety="Red", minute=MONTHS_LATER),
        message("cut", MONTHS_LATER + 1, slab="B", pieces=["new"]),
    )
    assert (line["old"], line["new"].variety, line["new"].stock) == (old, "Red", True)
    assert [(e.slab, e.variety) for e in line.client.examples()] == [("old", "Grey")]
    assert kinds(line["B"].alerts) == ["reused_slab_id"]


def test_a_reused_slab_id_is_an_alert_and_its_pieces_are_the_new_stones(line, send):
    send(*labels("B"), message("cut", 1, slab="B", pieces=["S"]), message("ship", 2, slab="S"))
    send(
        *labels("B", variety="Red", minute=MONTHS_LATER),
        message("cut", MONTHS_LATER + 1, slab="B", pieces=["S"]),
        reading("S", "Red", MONTHS_LATER + 2),
        message("cut", MONTHS_LATER + 3, slab="S", pieces=["tile"]),
    )
    slab = line["S"]
    assert (slab.variety, slab.state, slab.readings) == ("Grey", "shipped", 0)
    assert kinds(slab.alerts) == ["reused_slab_id"]
    assert (line["tile"].variety, line["tile"].status) == ("Red", "confirmed")
    assert list(line.client.examples()) == []


def test_a_piece_in_stock_keeps_its_size_when_a_later_block_takes_its_id(line, send):
    send(*labels("B"), message("cut", 1, slab="B", pieces=["S"], size_mm=[3000, 2000, 20]))
    send(
        *labels("B", variety="Red", minute=MONTHS_LATER),
        message("cut", MONTHS_LATER + 1, slab="B", pieces=["S"], size_mm=[2000, 1000, 30]),
    )
    slab = line["S"]
    assert (slab.variety, slab.area_m2, kinds(slab.alerts)) == ("Grey", 6, ["reused_slab_id"])


def test_measuring_an_id_long_after_it_left_is_an_alert(line, send):
    send(*labels("A", "B"), *(message("ship", 1, slab=slab) for slab in "AB"))
    send(reading("A", "Grey", 2), reading("B", "Grey", MONTHS_LATER))
    assert (line["A"].alerts, kinds(line["B"].alerts)) == ([], ["handled_when_gone"])


def test_a_late_label_alone_is_a_correction_and_a_return_is_no_reuse(line, send):
    send(*labels("A", "B"), *(message("ship", 1, slab=slab) for slab in "AB"))
    send(*labels("A", "B", variety="Red", minute=MONTHS_LATER))
    send(
        message("return", MONTHS_LATER + 1, slab="B"),
        message("move", MONTHS_LATER + 2, slab="B", location="Bay"),
    )
    assert (line["A"].variety, kinds(line["A"].alerts)) == ("Red", ["corrected_after_shipping"])
    assert (line["B"].variety, line["B"].location, line["B"].alerts) == ("Red", "Bay", [])


def test_a_stray_move_does_not_turn_a_late_correction_into_a_reuse(line, send):
    send(*labels("B"), message("cut", 1, slab="B", pieces=["S"]))
    send(message("move", MONTHS_LATER, slab="B", location="Yard"))
    send(*labels("B", variety="Red", minute=MONTHS_LATER + 1))
    assert (line["S"].variety, line["B"].alerts) == ("Red", [])


def first_message(slab, minute):
    return message("label", minute, slab=slab, variety="Grey", id="1")


def test_a_retraction_means_only_the_latest_message_with_that_id(line, send):
    meant = first_message("meant", MONTHS_LATER)
    send(first_message("last year", 0), meant, first_message("next", MONTHS_LATER + 9))
    send(retraction(meant, MONTHS_LATER + 1))
    assert [record.id for record in line.client.records() if record.void] == ["meant"]


def test_a_retraction_can_pin_an_earlier_one(line, send):
    send(*(first_message(f"S{day:02}", day * 1440) for day in range(20)))
    digest = line.client.trace("S01").history[0].digest
    pins = {"digest": digest}, {"message_time": START.isoformat()}
    send(*(retraction(first_message("", 0), MONTHS_LATER, **pin) for pin in pins))
    assert [record.id for record in line.client.records() if record.void] == ["S00", "S01"]


def test_a_repeat_under_a_much_used_id_has_no_effect(line):
    sent = [reading("S", "Grey", minute, id="1") for minute in range(40)]
    line.send(*sent)
    line.send(*sent)
    assert (line["S"].readings, kinds(line["S"].flags)) == (40, ["reused_id"])
    assert json.loads(sent[0].payload)["id"] in line["S"].flags[0].text


def test_a_time_far_in_the_past_raises_an_alert(line):
    line.send(
        *labels("S"), message("move", 0, slab="S", location="Bay", time="1970-01-01T00:00:09Z")
    )
    assert (line["S"].location, kinds(line["S"].alerts)) == ("Bay", ["wrong_clock"])
