import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import encode

from slabtrace.errors import BadInput
from slabtrace.records import Alert, Record
from slabtrace_edge.operator.scans import IDLE_S, ScanInterpreter


def outcome(*texts, **options):
    scans = ScanInterpreter("saw", **options)
    steps = [scans.read(text, 0) for text in texts]
    sent = [json.loads(encode(message)) for step in steps for message in step.messages]
    facts = [{k: v for k, v in each.items() if k not in ("id", "time")} for each in sent]
    return facts, [step.measure for step in steps if step.measure]


@pytest.mark.parametrize(
    ("texts", "facts", "measured"),
    [
        (["B-1/07 ", "@slab @7"], [], ["B-1/07", "@7"]),
        (
            ["A", "@CODE red-blue", "B", "C"],
            [{"kind": "label", "slab": "B", "colour_code": "red-blue"}],
            ["A", "B", "C"],
        ),
        (
            ["@variety Rosa Beta", "B"],
            [{"kind": "label", "slab": "B", "variety": "Rosa Beta"}],
            ["B"],
        ),
        (
            ["@cut", "A", "A", "1", "1", "9", "@undo", "2", "@done", "B"],
            [{"kind": "cut", "slab": "A", "pieces": ["1", "2"]}],
            ["B"],
        ),
        (["@cut", "A", "1", "@cancel", "B"], [], ["B"]),
        (["]C0AB-1021/07", "Porriño-1", "Muğla-Ş7"], [], ["AB-1021/07", "Porriño-1", "Muğla-Ş7"]),
        (["@cut", "A", "1", '"done', "B"], [{"kind": "cut", "slab": "A", "pieces": ["1"]}], ["B"]),
        (
            ["@cut V-1", "@size 600x600x20", "V-1a", "V-1", "V-1b", "@done"],
            [
                {
                    "kind": "cut",
                    "slab": "V-1",
                    "pieces": ["V-1a", "V-1", "V-1b"],
                    "size_mm": [[600, 600, 20], None, [600, 600, 20]],
                }
            ],
            [],
        ),
        (
            ["@cut V-1", "@size 2x2x0.02 m", "V-1a", "@size 1x2x0.02 m", "V-1", "V-1b", "@done"],
            [
                {
                    "kind": "cut",
                    "slab": "V-1",
                    "pieces": ["V-1a", "V-1", "V-1b"],
                    "size_mm": [[2000, 2000, 20], [1000, 2000, 20], None],
                }
            ],
            [],
        ),
        (
            ["@cut", "B", "@range B/1..9", "@undo", "@range", "B/01", "B/60", "@done"],
            [{"kind": "cut", "slab": "B", "pieces": [f"B/{n:02}" for n in range(1, 61)]}],
            [],
        ),
        (
            ["@size 300x180x2 cm", "A", "@size 600x600x20", "@code red", "B"],
            [
                {"kind": "describe", "slab": "A", "size_mm": [3000, 1800, 20]},
                {"kind": "label", "slab": "B", "colour_code": "red", "size_mm": [600, 600, 20]},
            ],
            ["B"],
        ),
        (
            [
                "@order O-7",
                "@pack",
                "@crate C-1",
                "A",
                "@pack C-2",
                "@order O-8",
                "B",
                "@pack C-3",
                "C",
            ],
            [
                {"kind": "pack", "container": "C-1", "slabs": ["A"], "order": "O-7"},
                {"kind": "pack", "container": "C-2", "slabs": ["B"], "order": "O-8"},
                {"kind": "pack", "container": "C-3", "slabs": ["C"]},
            ],
            [],
        ),
        (["@order O-7", "@ship", "A"], [{"kind": "ship", "slab": "A", "order": "O-7"}], []),
        (
            ["@count Yard 3", "A", "A", "@crate C-1", "B", "@crate C-2", "@undo", "@done"],
            [{"kind": "count", "location": "Yard 3", "slabs": ["A", "B"], "containers": ["C-1"]}],
            [],
        ),
        (
            ["@code red", "A", "@code blue", "@undo", "B"],
            [{"kind": "label", "slab": "A", "colour_code": "red"}],
            ["A", "B"],
        ),
        (
            ["@pack C-1", "1", "@unpack C-2", "2", "@done"],
            [
                {"kind": "pack", "container": "C-1", "slabs": ["1"]},
                {"kind": "unpack", "container": "C-2", "slabs": ["2"]},
            ],
            [],
        ),
        (
            ["@move Yard 3", "A", "@ship O-7", "@crate C-1", "@scrap", "B"],
            [
                {"kind": "move", "slab": "A", "location": "Yard 3"},
                {"kind": "ship", "container": "C-1", "order": "O-7"},
                {"kind": "scrap", "slab": "B"},
            ],
            [],
        ),
    ],
)
def test_meaning(texts, facts, measured):
    assert outcome(*texts) == (facts, measured)


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["@mvoe Yard"], "no command @mvoe"),
        (["@move"], "needs its text"),
        (["@crate C-1"], "before a crate"),
        (["@cut", "A", "@done"], "no pieces"),
        (["@cut", "A", "1", "@move Yard"], "a cut is open"),
        (["@code red", "A", "B", "@undo"], "nothing that can be undone"),
        (["B\x1b[A"], "control character"),
        (["B\ufffd1"], "garbled"),
        (["ABß1021-07"], "may be AB-1021/07, if the keyboard layout .German"),
        (["QB)&àé&!àè"], "may be AB-1021/07, if the keyboard layout .French"),
        (['"move Zard 3'], "NOT done. It looks like @move"),
        (["@size 300x180x2"], "needs its unit"),
        (["@size big"], "is no size"),
        (["@range A1..3"], "before @range"),
        (["@cut", "@range A1..3"], "before the range"),
        (["@ship", "@range A1..B3"], "make no range"),
        (["@ship", "@range A1..99999"], "at most 1,000"),
        (["@pack", "A"], "scan the crate's label"),
        (["@order O-7", "A"], "scan @pack or @ship"),
        (["@confirm"], "no question"),
    ],
)
def test_refusal(texts, cause):
    with pytest.raises(BadInput, match=cause):
        outcome(*texts)


def test_undo_retracts_the_last_declaration():
    scans = ScanInterpreter("saw")
    _, (label,), (retract,) = (scans.read(t, 0).messages for t in ("@code red", "A", "@undo"))
    assert (retract.kind, retract.station, retract.message) == ("retract", "saw", label.id)


def test_undo_names_what_it_takes_back_and_the_packing_goes_on():
    scans = ScanInterpreter("saw")
    _, wrong, undo, right = (scans.read(text, 0) for text in ("@pack C-1", "A", "@undo", "B"))
    assert (undo.say, undo.messages[0].message) == ("taken back: A: pack C-1", wrong.messages[0].id)
    assert right.messages[0].slabs == ["B"]


def test_each_unmarked_piece_gets_its_own_id():
    scans = ScanInterpreter("saw")
    first, second = scans.read("@new", 0), scans.read("@new", 0)
    assert first.unlabelled
    assert first.measure != second.measure


def test_forgotten_cut_lapses_aloud_and_takes_no_later_slab():
    scans = ScanInterpreter("saw")
    for text in ("@cut", "A", "A/1"):
        scans.read(text, 0)
    assert scans.lapse(IDLE_S - 1) is None
    assert "has lapsed" in scans.lapse(IDLE_S)
    assert "NOT recorded: cut A into: A/1" in scans.suspended_warning()
    assert scans.read("B", IDLE_S).measure == "B"
    scans.read("@resume", IDLE_S)
    assert scans.read("@done", IDLE_S).messages[0].pieces == ["A/1"]
    assert scans.suspended_warning() is None


def test_a_station_that_measures_nothing_records_that_the_slab_passed():
    assert outcome("A", measures=False) == ([{"kind": "describe", "slab": "A"}], [])


@pytest.mark.parametrize(
    ("scan", "cause"),
    [("ab-1021/07", "Caps Lock"), ("AB'1021-07", "Spanish"), ("4006381333931", "does not fit")],
)
def test_an_id_that_does_not_fit_the_stations_pattern_is_refused_with_its_cause(scan, cause):
    assert outcome("AB-1021/07", "@slab 7", id_pattern=r"[A-Z]+-\d+/\d+")[1] == ["AB-1021/07", "7"]
    with pytest.raises(BadInput, match=cause):
        outcome(scan, id_pattern=r"[A-Z]+-\d+/\d+")


@pytest.mark.parametrize(
    ("answer", "variety", "is_new"),
    [("@accept", "Golden Storm", False), ("@confirm", "Golden Strom", True)],
)
def test_a_variety_that_the_catalogue_lacks_is_asked_about(answer, variety, is_new):
    scans = ScanInterpreter("saw")
    _, (doubted,) = (scans.read(text, 0).messages for text in ("@variety Golden Strom", "A"))
    alert = Alert("unknown_variety", "Golden Strom is not in the catalogue", likely="Golden Storm")
    assert scans.question_about(Record(id="B", alerts=[alert])) is None
    assert "@accept if it is Golden Storm" in scans.question_about(Record(id="A", alerts=[alert]))
    assert scans.question_about(Record(id="A", alerts=[alert])) is None
    retract, label = scans.read(answer, 0).messages
    assert (retract.message, label.slab) == (doubted.id, "A")
    assert (label.variety, label.new_variety) == (variety, is_new)


COMMANDS = [
    "@code x",
    "@cut",
    "@pack C",
    "@move Y",
    "@crate C",
    "@done",
    "@cancel",
    "@undo",
    "@",
    "@count Y",
    "@size 9x9x9",
    "@order O",
    "@pack",
    "@resume",
    "@ship",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*COMMANDS, "A", "B", "C"]) | st.text("@ab \n", max_size=4)))
def test_nothing_but_a_cut_ever_falls_on_an_earlier_scan(texts):
    scans = ScanInterpreter("saw")
    for text in texts:
        try:
            step = scans.read(text, 0)
        except BadInput:
            continue
        assert step.measure in (None, text.strip())
        for message in step.messages:
            assert message.kind == "cut" or getattr(message, "slab", None) in (None, text.strip())
