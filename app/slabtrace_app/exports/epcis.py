"""Each slab's history as events of GS1 EPCIS 2.0, in one JSON-LD document.

What happens to a container is given for each slab that it then held, since crates are reused.
"""

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import msgspec

from slabtrace.client import Client
from slabtrace.messages import Cut, Decide, Disposal, Label, Move, Packing, Retract
from slabtrace.records import Record
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact

Event = dict[str, Any]

_CONTEXT = [
    "https://ref.gs1.org/standards/epcis/2.0.0/epcis-context.jsonld",
    {"slabtrace": "urn:slabtrace:term:"},
]
# By kind of message: the action, business step and disposition in GS1's vocabulary.
_STEPS = {
    "pack": ("ADD", "packing", "in_progress"),
    "unpack": ("DELETE", "unpacking", "in_progress"),
    "move": ("OBSERVE", "storing", "in_progress"),
    "ship": ("OBSERVE", "shipping", "in_transit"),
    "return": ("OBSERVE", "receiving", "returned"),
    "scrap": ("DELETE", "destroying", "destroyed"),
}
_LOOK = ("OBSERVE", "inspecting", "in_progress")


def write(client: Client) -> Iterator[str]:
    document = {
        "@context": _CONTEXT,
        "type": "EPCISDocument",
        "schemaVersion": "2.0",
        "creationDate": datetime.now(UTC),
        "epcisBody": {"eventList": []},
    }
    opening, _, closing = _json(document).rpartition("[]")
    yield f"{opening}["
    separator = "\n"
    for ids in client.pages_of_ids():
        events = [_json(event) for dossier in client.dossiers_of(ids) for event in _events(dossier)]
        if events:
            yield separator + ",\n".join(events)
            separator = ",\n"
    yield f"\n]{closing}\n"


def _events(dossier: Dossier) -> Iterator[Event]:
    record = dossier.record
    assert record is not None
    history = dossier.history()
    for fact in history:
        if isinstance(fact.message, Cut):
            if fact.message.slab == record.id:
                yield from _declared_cut(record, fact, fact.message)
        elif not isinstance(fact.message, Retract):
            yield _common(record, fact, "seen") | _happening(record, fact)
    origin = record.origin
    declared = any(
        isinstance(f.message, Cut) and f.message.slab == origin and not f.retracted for f in history
    )
    found = (f for f in history if f.place and f.place.slab == origin and not f.retracted)
    if origin and not declared and (match := next(found, None)):
        event = _transformation(origin, [record.id]) | {"slabtrace:foundBy": "grain"}
        yield _common(record, match, "found") | event


def _declared_cut(record: Record, fact: Fact, cut: Cut) -> Iterator[Event]:
    """A piece that already had another parent is left out."""
    held = set(cut.pieces if fact.retracted else record.pieces)
    if pieces := [piece for piece in cut.pieces if piece in held]:
        yield _common(record, fact, "cut") | _transformation(record.id, pieces)


def _transformation(stone: str, pieces: list[str]) -> Event:
    return {
        "type": "TransformationEvent",
        "bizStep": "commissioning",
        "inputEPCList": [_urn("slab", stone)],
        "outputEPCList": [_urn("slab", piece) for piece in pieces],
    }


def _happening(record: Record, fact: Fact) -> Event:
    message, slabs = fact.message, [_urn("slab", record.id)]
    event: Event = dict(
        zip(("action", "bizStep", "disposition"), _STEPS.get(message.kind, _LOOK), strict=True)
    )
    if isinstance(message, Packing):
        parent = _urn("container", message.container)
        return event | {"type": "AggregationEvent", "parentID": parent, "childEPCs": slabs}
    event |= {"type": "ObjectEvent", "epcList": slabs}
    if container := getattr(message, "container", None):
        event["slabtrace:container"] = container
    match message:
        case Move():
            event["bizLocation"] = {"id": _urn("location", message.location)}
        case Disposal() if message.order is not None:
            order = _urn("order", str(message.order))
            event["bizTransactionList"] = [{"type": "po", "bizTransaction": order}]
        case Label():
            event["slabtrace:declared"] = message.variety or message.colour_code
        case Decide():
            event |= {"slabtrace:declared": message.variety, "slabtrace:by": message.by}
    return event


def _common(record: Record, fact: Fact, role: str) -> Event:
    name = f"{_urn(role, record.id)}:{fact.digest.hex()}"
    event: Event = {
        "eventID": uuid.uuid5(uuid.NAMESPACE_URL, name).urn,
        "eventTime": fact.time.astimezone(UTC),
        "eventTimeZoneOffset": "+00:00",
        "readPoint": {"id": _urn("station", fact.station)},
        "slabtrace:message": fact.message.kind,
        "slabtrace:status": record.status,
    }
    if record.variety:
        event["slabtrace:variety"] = record.variety
    if fact.retracted:
        taken_back = fact.retractions[0].time.astimezone(UTC)
        event["errorDeclaration"] = {"declarationTime": taken_back, "reason": "did_not_occur"}
    return event


def _urn(kind: str, id: str) -> str:
    return f"urn:slabtrace:{kind}:{quote(id, safe='')}"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
