"""Drives the ledger with a model yard's messages, and checks that every view agrees with it."""

import csv
import io
import json
import random
from collections import Counter, defaultdict

from pytest import approx

from slabtrace.stock import Stock
from slabtrace_app.exports import FORMATS
from tests.yard.model import Yard

DELIVERIES = 20


def run(line, seed, steps, audits):
    """Messages come shuffled, some twice, in batches, and some only with the next delivery."""
    yard, chance, events = Yard(seed), random.Random(seed), {}
    for step in range(1, steps + 1):
        yard.step()
        is_audited = step % (steps // audits) == 0
        if is_audited:
            yard.retract_blunders()
        if is_audited or step % (steps // DELIVERIES) == 0:
            chance.shuffle(yard.outbox)
            late = 0 if is_audited else 5
            due, yard.outbox = yard.outbox[late:], yard.outbox[:late]
            due += chance.sample(due, min(3, len(due)))
            size = 1 + len(due) // chance.choice([1, 2, 10])
            for start in range(0, len(due), size):
                line.send(*due[start : start + size])
        if is_audited:
            assert line.client.rejected() == []
            check_records(line.client, yard)
            check_loads(line.client, yard)
            check_stock(line.client, yard)
            check_exports(line.client, yard, events)
    return yard


def folded(name):
    return (name or "").casefold()


def check_records(client, yard):
    records = {record.id: record for record in client.records()}
    assert {id_ for id_, record in records.items() if record.is_stone} == yard.stones.keys()
    for id_, stone in yard.stones.items():
        record = records[id_]
        assert (record.state, record.stock) == (stone.state, id_ in yard.stock), id_
        assert (record.variety.title(), record.area_m2) == (stone.variety, stone.area_m2), id_
        assert (folded(record.location), record.container) == (folded(stone.location), stone.crate)
        assert (record.parent, record.order) == (stone.parent and stone.parent.id, stone.order), id_
        if record.stock:
            assert (bool(record.held), record.reserved) == (bool(stone.holds), stone.reserved), id_
    for id_ in yard.mis_scans:
        assert [alert.kind for alert in records[id_].alerts] == ["unknown_id"], id_


def check_loads(client, yard):
    for crate, shipments in yard.shipments.items():
        if shipments or yard.load(crate):
            record = client.container(crate)
            assert record.slabs == sorted(stone.id for stone in yard.load(crate))
            assert [(each.order, each.slabs) for each in record.shipments] == shipments
    orders = client.orders()
    shipped = {(order.id, id_) for order in orders for id_ in order.shipped}
    assert shipped == {(s.order, s.id) for s in yard.stones.values() if s.state == "shipped"}
    promised = {(order.id, id_) for order in orders for id_ in order.reserved + order.packed}
    reserved = {(stone.reserved, id_) for id_, stone in yard.stock.items() if stone.reserved}
    assert {(o.id, id_) for o in orders for id_ in o.reserved} <= reserved <= promised


def check_stock(client, yard):
    """These are the figures that the stock pages and the API show."""
    for facet in ("variety", "location", "crate"):
        pieces, areas = Counter(), defaultdict(float)
        for stone in yard.stock.values():
            if (name := folded(getattr(stone, facet))) or facet != "crate":
                pieces[name] += 1
                areas[name] += stone.area_m2 or 0
        groups = Stock(client).by(facet).groups
        assert sorted((folded(g.name), g.pieces) for g in groups) == sorted(pieces.items())
        assert {folded(group.name): group.area_m2 for group in groups} == approx(areas)


def check_exports(client, yard, earlier_events):
    def export(name):
        return b"".join(FORMATS[name].write(client)).decode("utf-8-sig")

    expected = {id_: stone.area_m2 for id_, stone in yard.stock.items()}
    lines = map(json.loads, export("jsonl").splitlines())
    assert {row["id"]: row["area_m2"] for row in lines if row["stock"]} == expected
    rows = [row for row in csv.DictReader(io.StringIO(export("csv"))) if row["stock"] == "True"]
    assert {row["id"]: float(row["area_m2"] or 0) or None for row in rows} == expected

    for event in json.loads(export("epcis"))["epcisBody"]["eventList"]:
        event.pop("errorDeclaration", None)
        assert earlier_events.setdefault(event["eventID"], event) == event
