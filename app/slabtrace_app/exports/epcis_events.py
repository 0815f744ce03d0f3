"""Messages as EPCIS events, in GS1's Core Business Vocabulary.

An event holds only what its message said, and its ID is a hash of that, so it never changes. One
that no longer stands is given again, unchanged, with an error declaration. What happens to a
container is given for each slab that it then held, since crates are reused.
"""

import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import msgspec

from slabtrace import messages
from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace.storage.dossiers import Dossier, with_retractions
from slabtrace.storage.facts import Fact

EpcisEvent = dict[str, Any]

# By kind of message: the action, business step and disposition.
_STEPS = {
    "pack": ("ADD", "packing", "in_progress"),
    "unpack": ("DELETE", "unpacking", "in_progress"),
    "move": ("OBSERVE", "storing", "in_progress"),
    "ship": ("OBSERVE", "shipping", "in_transit"),
    "return": ("OBSERVE", "receiving", "returned"),
    "scrap": ("DELETE", "destroying", "destroyed"),
    "hold": ("OBSERVE", "holding", "non_sellable_other"),
    "release": ("OBSERVE", "stocking", "sellable_accessible"),
    "reserve": ("ADD", "reserving", "reserved"),
    "unreserve": ("DELETE", "reserving", "available"),
}
_INSPECTION = ("OBSERVE", "inspecting", "in_progress")
_EXTENSIONS = ("container", "by", "reason")


def stone_events(client: Client, dossier: Dossier) -> Iterator[EpcisEvent]:
    record = dossier.record
    assert record is not None
    history = dossier.history()
    for fact in history:
        message = fact.message
        if isinstance(message, messages.Cut):
            if message.slab == record.id:
                yield from _cut(record, fact, message)
        elif not isinstance(message, messages.Retract):
            yield from _versions(fact, _handling(record.id, fact))
        if isinstance(message, messages.Pack) and fact.retracted:
            yield from _not_carried(client, record.id, fact, message, history)
    yield from _matches(record, history)


def count_events(counts: Iterable[Fact]) -> Iterator[EpcisEvent]:
    for fact in counts:
        if isinstance(count := fact.message, messages.Count):
            found = [urn("slab", id_) for id_ in count.slabs]
            event = {
                "type": "ObjectEvent",
                "action": "OBSERVE",
                "bizStep": "stock_taking",
                "epcList": found + [urn("container", id_) for id_ in count.containers],
                "bizLocation": {"id": urn("location", count.location)},
            }
            yield from _versions(fact, event | _extensions(count))


def _cut(record: Record, fact: Fact, cut: messages.Cut) -> Iterator[EpcisEvent]:
    """Where a piece had another parent, the cut is an error, and one without it stands instead."""
    own = {record.id, *record.pieces}
    held = [piece for piece in cut.pieces if piece in own]
    declared = _transformation(record.id, cut.pieces)
    if fact.retracted or held == cut.pieces:
        yield from _versions(fact, declared)
        return
    yield _identified(fact, declared) | _error(fact.time, "incorrect_data")
    if held:
        yield from _versions(fact, _transformation(record.id, held))


def _matches(record: Record, history: list[Fact]) -> Iterator[EpcisEvent]:
    """The first match of its grain on each other stone. A close-up is no piece, and has none."""
    seen = set()
    for fact in history:
        if (
            fact.place is None
            or fact.place.slab in seen
            or (record.unconfirmed and not fact.retracted)
        ):
            continue
        event = _transformation(fact.place.slab, [record.id]) | {"slabtrace:foundBy": "grain"}
        if fact.retracted or fact.place.slab == record.origin:
            yield from _versions(fact, event)
        else:
            yield _identified(fact, event) | _error(fact.time, "incorrect_data")
        if not fact.retracted:
            seen.add(fact.place.slab)


def _not_carried(
    client: Client, id: str, packing: Fact, pack: messages.Pack, history: list[Fact]
) -> Iterator[EpcisEvent]:
    """Errors for what a container did with a slab whose packing was then taken back."""
    retracted_at = _retraction_times(packing)[-1]
    known = {fact.digest for fact in history}
    for fact in client.container_dossier(pack.container).facts:
        if packing.order() < fact.order() and fact.time <= retracted_at:
            if isinstance(fact.message, messages.Packing) and id in fact.message.slabs:
                return
            if isinstance(fact.message, messages.Handling) and fact.digest not in known:
                yield _identified(fact, _handling(id, fact)) | _error(retracted_at)
            if isinstance(fact.message, messages.Disposal):
                return


def _transformation(stone: str, pieces: list[str]) -> EpcisEvent:
    return {
        "type": "TransformationEvent",
        "bizStep": "commissioning",
        "inputEPCList": [urn("slab", stone)],
        "outputEPCList": [urn("slab", piece) for piece in pieces],
    }


def _handling(id: str, fact: Fact) -> EpcisEvent:
    message, slabs = fact.message, [urn("slab", id)]
    action, step, disposition = _STEPS.get(message.kind, _INSPECTION)
    event: EpcisEvent = {"action": action, "bizStep": step, "disposition": disposition}
    if (order := getattr(message, "order", None)) is not None:
        event["bizTransactionList"] = [{"type": "po", "bizTransaction": urn("order", str(order))}]
    match message:
        case messages.Packing():
            parent = urn("container", message.container)
            return event | {"type": "AggregationEvent", "parentID": parent, "childEPCs": slabs}
        case messages.Move():
            event["bizLocation"] = {"id": urn("location", message.location)}
        case messages.Label():
            event["slabtrace:declared"] = message.variety or message.colour_code
        case messages.Decide():
            event["slabtrace:declared"] = message.variety
    type_ = "TransactionEvent" if isinstance(message, messages.Reservation) else "ObjectEvent"
    return event | {"type": type_, "epcList": slabs} | _extensions(message)


def _extensions(message: messages.Message) -> EpcisEvent:
    values = ((name, getattr(message, name, None)) for name in _EXTENSIONS)
    return {f"slabtrace:{name}": value for name, value in values if value}


def _versions(fact: Fact, event: EpcisEvent) -> Iterator[EpcisEvent]:
    """An error declaration is final, so a message that is restored becomes a new event."""
    errors = _retraction_times(fact)
    for version, time in enumerate(errors):
        yield _identified(fact, event, version) | _error(time)
    if not fact.retracted:
        yield _identified(fact, event, len(errors))


def _retraction_times(fact: Fact) -> list[datetime]:
    """Each time at which it went from standing to taken back."""
    if not fact.retractions:
        return []
    times, was_retracted = [], False
    for time in sorted({each.time for each in with_retractions(list(fact.retractions))}):
        is_retracted = _retracted_by(fact, time)
        times += [time] * (is_retracted and not was_retracted)
        was_retracted = is_retracted
    return times


def _retracted_by(fact: Fact, time: datetime) -> bool:
    return any(r.time <= time and not _retracted_by(r, time) for r in fact.retractions)


def _identified(fact: Fact, event: EpcisEvent, version: int = 0) -> EpcisEvent:
    whole = event | {
        "eventTime": fact.time.astimezone(UTC),
        "eventTimeZoneOffset": "+00:00",
        "readPoint": {"id": urn("station", fact.station)},
        "slabtrace:message": fact.message.kind,
    }
    name = f"{fact.digest.hex()}:{version}:{msgspec.json.encode(whole, order='sorted').decode()}"
    return {"eventID": uuid.uuid5(uuid.NAMESPACE_URL, name).urn} | whole


def _error(time: datetime, reason: str = "did_not_occur") -> EpcisEvent:
    return {"errorDeclaration": {"declarationTime": time.astimezone(UTC), "reason": reason}}


def urn(kind: str, id: str) -> str:
    return f"urn:slabtrace:{kind}:{quote(id, safe='')}"
