import pytest

from slabtrace.config.catalogue import Variety
from slabtrace.records import AlertRaised, SlabChanged
from tests.support.line import message, model_file, reading, retraction


def verdict(record):
    return record.status, record.variety, record.source


@pytest.mark.parametrize(
    ("label", "stone", "expected"),
    [
        ("Red", "Red", ("confirmed", "Red", "declared")),
        ("Red", None, ("unverified", "Red", "declared")),
        ("Red", "Grey", ("mismatch", "Red", "declared")),
        ("Red", "Stranger", ("unverified", "Red", "declared")),
        (None, "Green", ("identified", "Green", "measured")),
        (None, None, ("uncertain", None, None)),
        (None, "Stranger", ("unknown", None, None)),
    ],
)
def test_the_status_table(line, label, stone, expected):
    line.send(message("move", 0, slab="S", location="yard"))
    if label:
        line.send(message("label", 1, slab="S", variety=label))
    if stone:
        line.send(reading("S", stone, 2))
    assert verdict(line["S"]) == expected


def test_the_hash_has_plain_strings(line):
    line.send(message("label", 0, slab="B-1021/07", variety="Rosa Porriño"))
    stored = line.redis.hgetall("slabtrace:slab:B-1021/07")
    assert stored[b"variety"].decode() == "Rosa Porriño"
    assert (stored[b"status"], stored[b"parent"], stored[b"readings"]) == (b"unverified", b"", b"0")


def test_a_reading_that_cannot_be_scored_is_kept_with_the_reason(line):
    line.send(reading("S", "Red", 0, wavelengths_nm=list(range(1400, 1701, 10))))
    record = line["S"]
    assert (record.readings, record.status, record.measured) == (1, "uncertain", None)
    assert "nm" in record.reasons[0]


def test_a_decision_confirms_the_slab_and_its_pieces(line):
    line.send(
        message("label", 0, slab="S", variety="Red"),
        reading("S", "Grey", 1),
        message("cut", 2, slab="S", pieces=["P"]),
    )
    assert verdict(line["P"]) == ("mismatch", "Red", "inherited")
    line.send(message("decide", 5, slab="S", variety="Red", by="QA"))
    line.send(message("label", 4, slab="S", variety="Green"), reading("P", "Grey", 6))
    assert verdict(line["S"]) == ("confirmed", "Red", "declared")
    assert verdict(line["P"]) == ("confirmed", "Red", "inherited")


def test_evidence_that_a_decision_did_not_overrule_opens_it_again(line):
    line.send(
        reading("S", "Red", 1),
        message("decide", 2, slab="S", variety="Red", by="QA"),
        message("cut", 3, slab="S", pieces=["P"]),
        reading("P", "Green", 4),
    )
    assert line["P"].status == "mismatch"


def test_a_later_label_outranks_a_decision_unless_it_repeats_it(line):
    line.send(message("decide", 1, slab="S", variety="Red", by="QA"))
    line.send(message("label", 2, slab="S", variety="red"))
    assert verdict(line["S"]) == ("confirmed", "Red", "declared")
    line.send(message("label", 3, slab="S", variety="Green"))
    assert verdict(line["S"]) == ("unverified", "Green", "declared")


def test_a_guess_never_becomes_a_label(line):
    line.send(reading("S", "Red", 0), message("cut", 1, slab="S", pieces=["P"]))
    assert verdict(line["P"]) == ("identified", "Red", "measured")
    assert (line["P"].readings, line.redis.xlen("slabtrace:labelled")) == (0, 0)


def test_a_piece_that_measures_unlike_its_parent_gets_no_variety(line):
    line.send(*(reading("S", "Red", minute) for minute in range(9)))
    line.send(message("cut", 10, slab="S", pieces=["P"]), reading("P", "Grey", 11))
    assert line["P"].variety is None


def test_a_retraction_takes_effect_whenever_it_comes_and_can_be_taken_back(line):
    wrong = message("label", 1, slab="S", variety="Green")
    take_back = retraction(wrong, 2)
    line.send(message("label", 0, slab="S", variety="Red"), take_back)
    line.send(wrong)
    assert line["S"].variety == "Red"
    history = [(step.kind, step.retracted) for step in line.client.trace("S").history]
    assert history == [("label", False), ("label", True), ("retract", False)]
    line.send(retraction(take_back, 3))
    assert line["S"].variety == "Green"


def test_an_id_that_was_only_mis_scanned_is_no_stock(line):
    mis_scan = reading("S", "Red", 0)
    line.send(mis_scan, retraction(mis_scan, 1))
    assert (line["S"].readings, line["S"].variety, line["S"].stock) == (0, None, False)


def test_case_and_spaces_never_make_a_second_variety(line):
    line.send(message("label", 5, slab="A", variety="ROSA  porriño "))
    line.send(message("label", 1, slab="B", variety="Rosa Porrin\u0303o"))
    line.send(message("label", 1, slab="C", variety=" RED"))
    assert [line[slab].variety for slab in "ABC"] == ["Rosa Porriño", "Rosa Porriño", "Red"]


def test_a_colour_code_waits_for_the_catalogue(line):
    line.send(message("label", 0, slab="S", colour_code="Blue-White"), reading("S", "Red", 1))
    assert [flag.kind for flag in line["S"].flags] == ["unknown_colour_code"]
    ruby = Variety(name="Ruby", aliases=["red"], colour_code="blue-white")
    line.pipeline.ledger.use_catalogue([ruby])
    line.catch_up()
    record = line["S"]
    assert (*verdict(record), record.measured) == ("confirmed", "Ruby", "declared", "Ruby")
    assert not record.flags


def test_alerts_are_announced_once(line):
    line.send(message("label", 0, slab="S", variety="Red"), reading("S", "Grey", 1))
    line.send(reading("S", "Grey", 2), reading("U", "Stranger", 2))
    line.send(message("pack", 3, container="C", slabs=["S"]))
    line.send(message("ship", 4, container="C"))
    assert [(alert.slab, alert.kind) for alert in line.events(AlertRaised)] == [
        ("S", "mismatch"),
        ("U", "unknown_stone"),
        ("S", "doubtful_packed"),
        ("S", "doubtful_shipped"),
    ]


def test_stock_is_judged_again_under_a_new_model_but_what_left_keeps_its_verdict(empty_line):
    line = empty_line
    line.send(reading("S", "Red", 0), message("cut", 1, slab="S", pieces=["kept", "gone"]))
    assert line["kept"].reasons == ["There is no model yet"]
    first = line.use_model(model_file())
    line.send(message("ship", 2, slab="gone"))
    left = line["gone"]
    assert (left.variety, left.model) == ("Red", first)

    second = line.use_model(model_file(1, (("Grey", "Grey"), ("Red", "Ruby"), ("Green", "Green"))))
    assert (line["kept"].variety, line["kept"].model) == ("Ruby", second)
    assert line["gone"] == left
    line.send(message("return", 3, slab="gone"))
    assert (line["gone"].variety, line["gone"].model) == ("Ruby", second)


@pytest.mark.parametrize("labelled_at", [0, 2])
def test_a_finish_given_only_by_the_label_raises_no_false_mismatch(line, labelled_at):
    line.send(reading("S", "Red", 1), message("cut", 3, slab="S", pieces=["P"]))
    line.send(message("label", labelled_at, slab="S", variety="Grey", finish="Flamed"))
    line.send(reading("P", "Red", 4))
    assert (line["S"].status, line["P"].status) == ("unverified", "unverified")
    assert any("flamed" in reason for reason in line["P"].reasons)


def test_the_station_that_retracts_hears_the_new_verdict(line):
    label = message("label", 0, slab="S", variety="Grey")
    line.send(label, reading("S", "Red", 1))
    line.send(retraction(label, 2, by_station="yard"))
    news = line.events(SlabChanged)[-1]
    assert (news.record.status, news.stations) == ("identified", ["yard"])
