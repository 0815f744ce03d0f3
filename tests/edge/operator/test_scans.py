import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import to_builtins

from slabtrace.errors import BadInput
from slabtrace_edge.operator.scans import IDLE_S, ScanInterpreter


def outcome(*texts):
    scans = ScanInterpreter("saw")
    steps = [scans.read(text, 0) for text in texts]
    sent = [to_builtins(step.message) for step in steps if step.message]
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
            ["@cut", "A", "1", "1", "A", "9", "@undo", "2", "@done", "B"],
            [{"kind": "cut", "slab": "A", "pieces": ["1", "2"]}],
            ["B"],
        ),
        (["@cut", "A", "1", "@cancel", "B"], [], ["B"]),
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
    ],
)
def test_refusal(texts, cause):
    with pytest.raises(BadInput, match=cause):
        outcome(*texts)


def test_undo_retracts_the_last_declaration():
    scans = ScanInterpreter("saw")
    _, label, retract = (scans.read(text, 0).message for text in ("@code red", "A", "@undo"))
    assert (retract.kind, retract.station, retract.message) == ("retract", "saw", label.id)


def test_undo_names_what_it_takes_back_and_the_packing_goes_on():
    scans = ScanInterpreter("saw")
    _, wrong, undo, right = (scans.read(text, 0) for text in ("@pack C-1", "A", "@undo", "B"))
    assert (undo.say, undo.message.message) == ("taken back: A: pack C-1", wrong.message.id)
    assert right.message.slabs == ["B"]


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
    assert "NOT recorded: the cut of A, A/1" in scans.lapse(IDLE_S)
    assert scans.read("B", IDLE_S).measure == "B"


COMMANDS = ["@code x", "@cut", "@pack C", "@move Y", "@crate C", "@done", "@cancel", "@undo", "@"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*COMMANDS, "A", "B", "C"]) | st.text("@ab \n", max_size=4)))
def test_nothing_but_a_cut_ever_falls_on_an_earlier_scan(texts):
    scans = ScanInterpreter("saw")
    for text in texts:
        try:
            step = scans.read(text, 0)
        except BadInput:
            continue
        assert step.measure in (None, text.strip())
        if step.message and step.message.kind != "cut":
            assert getattr(step.message, "slab", None) in (None, text.strip())
