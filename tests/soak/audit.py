"""Compares a plant's records with all that its stations were acked for."""

from collections import Counter

import msgspec
from msgspec.structs import replace

from slabtrace.messages import Spectrum
from slabtrace.records import Labelled, SlabChanged
from slabtrace.storage import keys, streams
from slabtrace.storage.facts import Reading
from slabtrace_stream.ledger.judgement import VERDICT_FIELDS
from tests.soak.line import STATIONS, VISITOR
from tests.soak.station import lot

# A change of model announces a record only where more than these have changed.
_SCORE_DETAILS = set(VERDICT_FIELDS) - {"variety", "status", "source", "measured"}


def audit(line):
    """Gives the number of messages. The outboxes are empty, so each was acked."""
    sent = {}
    for station in STATIONS:
        for number in range(len(line.orders.lots)):
            for outgoing in lot(line.orders, station, number):
                message = outgoing[0] if isinstance(outgoing, tuple) else outgoing
                sent[station, message.id] = message
    _check_facts(line.client, sent, line.visits)
    _check_records(line.client)
    _check_streams(line.client, sent)
    return len(sent)


def _check_facts(client, sent, visits):
    kept = set()
    for ids in client.pages_of_ids():
        for dossier in client.dossiers_of(ids):
            names = [(fact.station, fact.message.id) for fact in dossier.history()]
            assert len(set(names)) == len(names), f"{dossier.id} has a message twice"
            kept.update(names)
            for fact in dossier.facts:
                if isinstance(fact.message, Reading):
                    assert (
                        fact.message.reflectance == sent[fact.station, fact.message.id].reflectance
                    )
    for container in {getattr(message, "container", None) for message in sent.values()} - {None}:
        names = [(f.station, f.message.id) for f in client.container_dossier(container).facts]
        assert len(set(names)) == len(names), f"{container} has a message twice"
        kept.update(names)
    due = sent.keys() | {(VISITOR, id_) for id_, fate in visits.items() if fate == "stored"}
    assert kept == due, f"lost: {sorted(due - kept)[:10]}"
    fates = {e.id: "set aside" if e.replay else "rejected" for e in client.rejected(count=10_000)}
    assert fates == {id_: fate for id_, fate in visits.items() if fate != "stored"}, fates


def _check_records(client):
    model = client.health().model
    for record in client.records():
        if record.id == "odd":
            continue
        assert record.state == (
            "shipped" if record.parent else "cut" if record.pieces else "in_stock"
        ), record
        assert not record.id.endswith("/7") or record.location == "rack", record
        assert record.variety and record.status != "mismatch", record
        assert record.readings == (0 if record.parent else 10), record
        assert record.state != "in_stock" or record.model == model, record
        assert all(flag.kind != "reused_id" for flag in record.flags), record


def _check_streams(client, sent):
    latest = {}
    for event in client.events("0", follow=False):
        if isinstance(event, SlabChanged):
            assert latest.get(event.slab) != event.record, f"{event.slab} has an event twice"
            latest[event.slab] = event.record
    for record in client.records():
        announced = latest.pop(record.id)
        details = {name: getattr(announced, name) for name in _SCORE_DETAILS}
        assert announced == replace(record, **details), (announced, record)
    assert not latest
    entries = streams.follow(client.redis, keys.LABELLED, "0", forever=False)
    taught = (msgspec.json.decode(data, type=Labelled) for _, data in entries)
    readings = Counter((e.station, e.id) for e in taught if e.kind == Spectrum.kind)
    assert readings == {name: 1 for name, message in sent.items() if isinstance(message, Spectrum)}
