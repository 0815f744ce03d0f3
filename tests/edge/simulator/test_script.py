import pytest

from slabtrace.messages import Cut, Frame, Label, Pack
from slabtrace.mqtt import codec
from slabtrace_edge.simulator.script import STAGES, Plan, Script
from slabtrace_edge.simulator.varieties import NAMES, NEWCOMER, catalogue


@pytest.fixture(scope="module")
def script():
    return Script(Plan(slabs=6, seed=5, wrong_codes=0.5, shipped_crates=0.5))


def sent(script, kind):
    return [step.message for step in script if isinstance(step.message, kind)]


def test_a_plan_always_gives_the_same_messages(script):
    assert list(script) == list(Script(script.plan))


def test_every_message_survives_the_wire_in_order_of_time(script):
    steps = list(script)
    for _, message, image in steps:
        if image:
            properties = dict(codec.frame_properties(message))
            assert codec.decode("frame", image, properties) == message
        else:
            assert codec.decode(message.kind, codec.encode(message)) == message
    times = [step.message.time for step in steps]
    assert times == sorted(set(times))
    assert len({step.message.id for step in steps}) == len(steps)
    assert {step.station for step in steps} == set(STAGES)


def test_labels_carry_the_painted_code_and_never_the_truth(script):
    labels = sent(script, Label)
    painted = {label.slab: catalogue().by_code(label.colour_code).name for label in labels}
    assert painted == {slab.id: slab.coded_as for slab in script.slabs if slab.coded_as}
    assert all(label.variety is None for label in labels)


def test_only_its_photo_leads_from_an_unmarked_piece_to_its_slab(script):
    unmarked = {piece.id for slab in script.slabs for piece in slab.pieces if not piece.marked}
    assert unmarked
    assert unmarked.isdisjoint(id_ for cut in sent(script, Cut) for id_ in cut.pieces)
    assert unmarked == {frame.slab for frame in sent(script, Frame) if frame.unlabelled}
    assert unmarked < {id_ for pack in sent(script, Pack) for id_ in pack.slabs}


def test_a_long_run_has_the_shares_that_its_plan_states():
    slabs = Script(Plan(slabs=4000)).slabs
    coded = [slab for slab in slabs if slab.coded_as]
    pieces = [piece for slab in slabs for piece in slab.pieces]
    assert sum(s.coded_as != s.variety for s in coded) / len(coded) == pytest.approx(0.05, abs=0.01)
    assert sum(not piece.marked for piece in pieces) / len(pieces) == pytest.approx(1 / 3, abs=0.01)
    assert {slab.variety for slab in slabs} == {*NAMES, NEWCOMER.name}
    assert {slab.variety for slab in coded} == set(NAMES)
    assert len({piece.id for piece in pieces}) == len(pieces)


def test_runs_with_other_seeds_share_no_block():
    first, second = ({s.stone.block for s in Script(Plan(slabs=80, seed=n)).slabs} for n in (1, 2))
    assert first.isdisjoint(second)
