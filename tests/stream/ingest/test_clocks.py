"""Times from stations whose clocks are wrong."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from slabtrace.mqtt import codec
from slabtrace.storage.facts import Fact
from slabtrace_stream.ingest.validation import Delivery

YEAR_S = 365 * 86_400


def at(time, kind, id, properties=None, **fields):
    payload = json.dumps({"id": id, "time": time.isoformat()} | fields).encode()
    return Delivery("saw", kind, payload, properties or {})


def ahead(seconds):
    return datetime.now(UTC) + timedelta(seconds=seconds)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("first_s", [20, 120, YEAR_S, -50 * YEAR_S])
def test_a_stations_own_order_holds_across_batches_and_repeats(empty_line, first_s, shuffled):
    rng, start = random.Random(first_s), ahead(first_s)
    sent = [
        at(start + timedelta(seconds=2 * n), "label", str(rng.random()), slab="S", variety=f"V{n}")
        for n in range(60)
    ]
    arriving = [*(rng.sample(sent, len(sent)) if shuffled else sent), *rng.sample(sent, 10)]
    facts = {}
    for first in range(0, len(arriving), 7):
        for fact in empty_line.validator.admit(arriving[first : first + 7]).facts:
            assert facts.setdefault(fact.digest, fact).time == fact.time
    in_order = sorted(facts.values(), key=Fact.order)
    assert [fact.message.variety for fact in in_order] == [f"V{n}" for n in range(60)]
    assert all(ahead(-90) < fact.time <= ahead(60) for fact in in_order)


def test_a_fast_stations_backlog_ships_what_it_shipped(empty_line):
    rng, start, backlog = random.Random(0), ahead(YEAR_S), []
    for slab in map(str, range(20)):
        for kind, fields in (
            ("label", {"variety": "Red"}),
            ("label", {"variety": "Grey"}),
            ("ship", {}),
        ):
            time = start + timedelta(milliseconds=len(backlog))
            backlog.append(at(time, kind, str(rng.random()), slab=slab, **fields))
    empty_line.send(*backlog)
    assert {(r.variety, r.state) for r in empty_line.client.records()} == {("Grey", "shipped")}


def test_a_correction_dated_1970_counts(empty_line):
    empty_line.send(at(ahead(-60), "label", "1", slab="S", variety="Red"))
    empty_line.send(
        at(datetime(1970, 1, 1, 0, 5, tzinfo=UTC), "label", "2", slab="S", variety="Grey")
    )
    assert empty_line["S"].variety == "Grey"


def test_a_plausible_time_counts_as_it_is(empty_line):
    times = [ahead(30), ahead(-YEAR_S), ahead(10)]
    sent = [at(time, "label", str(n), slab="S", variety="Red") for n, time in enumerate(times)]
    assert [fact.arrived for fact in empty_line.validator.admit(sent).facts] == [None] * 3


def test_an_agents_offset_corrects_the_time_and_a_repeat_stays_a_repeat(empty_line):
    stated = ahead(YEAR_S - 500)
    first, repeat, *unusable = (
        empty_line.validator.admit(
            [at(stated, "label", "1", {codec.CLOCK_OFFSET: offset}, slab="S", variety="Red")]
        ).facts[0]
        for offset in (str(-YEAR_S), str(-YEAR_S - 1), "nan", "1e300", "-1e12", "soon")
    )
    assert (first.time, first.arrived) == (stated - timedelta(seconds=YEAR_S), None)
    assert {fact.digest for fact in (repeat, *unusable)} == {first.digest}
    assert all(fact.message.time == stated for fact in unusable)
