"""What the indexes say equals what a scan of all records says."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from slabtrace import floor
from slabtrace.records import Record
from slabtrace.shades.difference import delta_e
from slabtrace.stock import Filter, Stock
from slabtrace.storage import keys
from slabtrace_app.web.views import shades
from slabtrace_stream.ledger.store.indexes import Indexes
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from tests.support.line import message, reading, retraction

slab = st.sampled_from("ABCDE")
crate = st.sampled_from(["C-1", "C-2"])
size = st.sampled_from([None, [600, 300, 20], [1005, 333, 30], [3000, 1800, 1500]])
subject = st.one_of(
    st.fixed_dictionaries({"slab": slab}), st.fixed_dictionaries({"container": crate})
)
some = st.lists(slab, min_size=1, max_size=3, unique=True)


def step(kind, base=None, **fields):
    stage = st.sampled_from(["saw", "yard"])
    parts = st.tuples(
        base if base is not None else st.just({}), st.fixed_dictionaries(fields | {"stage": stage})
    )
    return parts.map(lambda pair: (kind, pair[0] | pair[1]))


steps = st.one_of(
    step("label", slab=slab, variety=st.sampled_from(["Grey", "Red"]), size_mm=size),
    step("spectrum", slab=slab, stone=st.sampled_from(["Grey", "Red", "Stranger"])),
    step("cut", slab=slab, pieces=some, size_mm=size),
    step("pack", container=crate, slabs=some),
    step("unpack", container=crate, slabs=some),
    step("move", subject, location=st.sampled_from(["Bay 1", "*"])),
    step("ship", subject),
    step("return", subject),
    step("retract"),
)


def play(line, script, batch):
    sent = []
    for minute, (kind, fields) in enumerate(script):
        if kind == "spectrum":
            sent.append(reading(minute=minute, **fields))
        elif kind != "retract":
            sent.append(message(kind, minute, **fields))
        elif sent:
            sent.append(retraction(sent[minute // 2 % len(sent)], minute))
    for start in range(0, len(sent), batch):
        line.send(*sent[start : start + batch])


def area_m2(records):
    return sum(record.area_m2 or 0 for record in records)


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(steps, min_size=8, max_size=24), st.integers(1, 4))
def test_the_indexes_agree_with_the_records(line, script, batch):
    line.redis.delete(
        *(k for k in line.redis.scan_iter() if b"model" not in k and k != b"slabtrace:plant"), "-"
    )
    play(line, script, batch)
    records = list(line.client.records())
    held = [record for record in records if record.stock]

    for variety, location, box in product([None, "Grey", ""], [None, "*", ""], [None, "C-1"]):
        stock = Stock(line.client, Filter(variety=variety, location=location, crate=box))
        expected = [
            r
            for r in held
            if variety in (None, r.variety or "")
            and location in (None, r.location or "")
            and box in (None, r.container)
        ]
        pages = [r.id for start in (0, 2, 4) for r in stock.records(start, 2)]
        assert sorted(pages) == [r.id for r in expected]
        assert stock.amount().area_m2 == pytest.approx(area_m2(expected), abs=1e-3)
        for facet, field in ("variety",) * 2, ("location",) * 2, ("crate", "container"):
            names = Counter(
                getattr(r, field) or "" for r in expected if facet != "crate" or r.container
            )
            groups = stock.by(facet).groups
            assert {group.name: group.pieces for group in groups} == names
            for group in groups:
                members = [r for r in expected if (getattr(r, field) or "") == group.name]
                assert group.area_m2 == pytest.approx(area_m2(members), abs=1e-3)

    assert {s.name: s.pieces for s in floor.stages(line.client)} == Counter(
        r.stage for r in held if r.stage
    )
    assert {r.id for r in floor.alerts(line.client).slabs} == {r.id for r in records if r.alerts}
    assert not line.redis.zcard(keys.REVIEW) or all(
        r.alerts for r in floor.review(line.client).slabs
    )


def test_an_inherited_mismatch_is_reviewed_once_at_the_parent(line):
    line.send(message("label", 0, slab="S", variety="Grey"), reading("S", "Red", 1))
    line.send(message("cut", 2, slab="S", pieces=["P1", "P2"]))
    assert [record.id for record in floor.review(line.client).slabs] == ["S"]
    assert floor.alerts(line.client).total_slabs == 3

    line.send(message("decide", 3, slab="S", variety="Red", by="QA"))

    assert floor.review(line.client).total == floor.alerts(line.client).total_slabs == 0


def test_a_reading_writes_at_most_its_shade():
    def writes(**changes):
        transaction = Transaction(None)
        indexes = Indexes(transaction)
        same = {"id": "S", "stock": True, "variety": "Grey", "stage": "saw", "lab": (50, 0, 0)}
        indexes.slab(Record(**same), Record(**same | changes))
        indexes.save()
        return transaction.writes

    assert writes(readings=2, confidence=0.9, status="confirmed") == []
    assert writes(lab=(51, 0, 0)).count("ZADD") == 1


def test_the_nearest_shades_are_those_of_a_full_scan(app_state):
    rng = np.random.default_rng(0)
    labs = np.concatenate(
        [rng.normal([50, 0, 0], [25, 15, 15], (300, 3)), rng.normal(8, 1, (300, 3))]
    )
    records = [
        Record(id=str(n), stock=True, variety="AB"[n % 2], lab=tuple(lab))
        for n, lab in enumerate(labs.clip([0, -99, -99], 100).round(2).tolist())
    ]

    def enter(transaction):
        for record in (*records, Record(id="no shade", variety="A", stock=True)):
            Indexes(transaction).slab(None, record)

    transact(app_state.client.redis, enter)
    for target, count in zip(records[::50], [1, 10, 700] * 4, strict=True):
        expected = sorted((delta_e(target.lab, r.lab), r.id) for r in records)[:count]
        assert shades.nearest(app_state.client, target.lab, ["A", "B"], count) == expected
