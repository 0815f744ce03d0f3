"""A change of model closes no alert, and announces only the verdicts that it changes."""

import pytest

from slabtrace.records import SlabChanged
from slabtrace_stream.pipeline.model_registry import activate
from tests.support.line import kinds, labels, message, model_file, reading, retraction

CONFUSED = (("Grey", "Red"), ("Red", "Grey"), ("Green", "Green"))


@pytest.fixture
def evidence(line):
    """The slab S is labelled Red, and measures as Grey."""
    found = [reading("S", "Grey", 1), reading("S", "Grey", 2)]
    line.send(*labels("S", variety="Red"), *found, message("cut", 3, slab="S", pieces=["P"]))
    return found


def test_a_mismatch_that_is_measured_and_shipped_before_it_is_judged_again(line, evidence):
    activate(line.redis, line.store, model_file(1))
    late = [reading("P", "Red", 4), message("ship", 5, slab="P")]
    line.pipeline.process(line.validator.admit(late).facts)
    line.catch_up()
    assert kinds(line["P"].alerts) == ["mismatch", "doubtful_shipped"]


@pytest.mark.parametrize("ending", ["decision", "retraction", "evidence"])
def test_a_mismatch_outlasts_a_model_that_agrees_with_the_label(line, evidence, ending):
    line.use_model(model_file(1, CONFUSED))
    line.send(message("cut", 4, slab="P", pieces=["later"]), reading("later", "Grey", 5))
    assert [line[id_].status for id_ in ("S", "P", "later")] == ["mismatch"] * 3
    line.send(
        *{
            "decision": [message("decide", 6, slab="S", variety="Red", by="QA")],
            "retraction": [retraction(each, 6) for each in evidence],
            "evidence": [reading("S", "Grey", minute) for minute in (6, 7, 8)],
        }[ending]
    )
    assert (line["later"].status, line["S"].alerts) == ("confirmed", [])


def test_only_a_changed_verdict_is_announced(line):
    line.send(reading("same", "Green", 0), reading("other", "Red", 0))
    line.send(message("cut", 1, slab="same", pieces=["piece"]), reading("piece", "Green", 2))
    before = len(line.events(SlabChanged))
    version = line.use_model(model_file(1, CONFUSED))
    assert [event.slab for event in line.events(SlabChanged)[before:]] == ["other"]
    assert {record.model for record in line.client.records()} == {version}
