"""A dossier stays small however old its ID is, and a large change is made in steps."""

import random

import pytest

from slabtrace.records import SlabChanged
from slabtrace.storage import keys
from slabtrace_stream.ledger import container_history, propagation, slab_history
from slabtrace_stream.ledger.rules import redundancy
from tests.support.line import labels, message, reading, retraction, state_of


def a_frame(loads):
    sent = []
    for load in range(loads):
        at, slabs = 10 * load, [f"S{load}/{n}" for n in range(3)]
        sent += [
            *labels(*slabs, minute=at),
            message("pack", at + 1, container="frame", slabs=slabs),
            message("move", at + 2, container="frame", location=f"Bay {load}"),
            message("pack", at + 3, container="crate", slabs=slabs),
            message("ship", at + 4, container="crate", order=load),
        ]
    return sent


def test_a_reused_frame_and_crate_stay_small_and_keep_their_histories(line):
    line.send(*a_frame(150))
    events = len(line.events())
    line.send(message("move", 9999, container="frame", location="Yard"))
    assert len(line.events()) == events + 1
    assert max(map(len, line.redis.hvals(keys.CONTAINERS))) < 2000
    assert len(line.client.container_dossier("frame").facts) == 301
    assert [each.order for each in line.client.container("crate").shipments[-2:]] == ["148", "149"]


def test_a_reference_tile_stays_small_and_keeps_every_reading(line):
    sent = [reading("tile", "Grey", minute) for minute in range(600)]
    line.send(*labels("tile"), *sent[:150])
    size = line.redis.hstrlen(keys.DOSSIERS, "tile")
    line.send(*sent[150:])
    line.send(retraction(sent[7], 600))
    assert line.redis.hstrlen(keys.DOSSIERS, "tile") < 1.5 * size
    assert (line["tile"].readings, len(line.client.trace("tile").history)) == (599, 602)


@pytest.mark.parametrize("seed", range(3))
def test_paging_and_the_order_of_arrival_change_no_record(line, monkeypatch, seed):
    chance = random.Random(seed)
    sent = [*a_frame(8), *labels("tile"), message("cut", 31, slab="tile", pieces=["tile", "bit"])]
    for minute in range(1, 70):
        slab = chance.choice(["tile", "tile", "frame"])
        move = message("move", minute, slab=slab, location=f"Bay {chance.randrange(3)}")
        sent.append(move if chance.random() < 0.6 else reading("tile", "Grey", minute))
    sent += [retraction(each, 100) for each in chance.sample(sent, 8)]
    line.send(*sent)
    unpaged = [(r.id, r.state, r.location, r.container, r.readings) for r in line.client.records()]

    for module in (redundancy, slab_history):
        monkeypatch.setattr(module, "RECENT_FACTS", 3)
    monkeypatch.setattr(slab_history, "_PAGE_FACTS", 2)
    monkeypatch.setattr(container_history, "_PAGE_ENTRIES", 3)
    outcomes = []
    for order in (sent, chance.sample(sent, len(sent))):
        line.forget_records()
        for start in range(0, len(order), 2):
            line.send(*order[start : start + 2])
        outcomes.append(state_of(line))
    assert outcomes[0] == outcomes[1]
    assert line.redis.hlen(keys.PAGES) > 10
    assert unpaged == [
        (r.id, r.state, r.location, r.container, r.readings) for r in line.client.records()
    ]


def process(line, *deliveries):
    """With no background work."""
    line.pipeline.process(line.validator.admit(deliveries).facts)


@pytest.fixture
def block(line, monkeypatch):
    monkeypatch.setattr(propagation, "HEIRS_AT_ONCE", 2)
    line.send(*labels("B"), message("cut", 1, slab="B", pieces=[*"STUV"]))
    line.send(*(message("cut", 2, slab=s, pieces=[f"{s}{n}" for n in range(20)]) for s in "STUV"))


def test_moving_a_cut_block_touches_no_piece(line, block):
    before = len(line.events(SlabChanged))
    process(line, message("move", 3, slab="B", location="Yard"))
    assert (len(line.events(SlabChanged)), line.pipeline.ledger.work()) == (before + 1, False)


def test_a_blocks_new_label_reaches_its_tiles_in_steps(line, block):
    process(line, *labels("B", variety="Red", minute=3))
    assert line["V9"].variety == "Grey"
    steps = sum(1 for _ in iter(line.pipeline.ledger.work, False))
    assert ({record.variety for record in line.client.records()}, steps > 4) == ({"Red"}, True)


def test_a_change_that_is_undone_midway_leaves_no_piece_behind(line, block):
    [label] = labels("B", variety="Red", minute=3)
    process(line, label)
    process(line, message("move", 4, slab="V9", location="Yard"))
    assert line["V9"].variety == "Red"
    line.send(retraction(label, 5))
    assert {record.variety for record in line.client.records()} == {"Grey"}


def test_a_large_order_is_checked_in_the_background(line, monkeypatch):
    monkeypatch.setattr(propagation, "ORDER_PIECES_AT_ONCE", 1)
    line.send(*labels("A", "B"), message("hold", 1, slab="B", by="QA"))
    process(line, message("pack", 2, container="C", slabs=["A", "B"], order="7"))
    assert [alert.kind for alert in line["B"].alerts] == ["held"]
    line.catch_up()
    assert [alert.slab for alert in line.client.order("7").alerts] == ["B"]
