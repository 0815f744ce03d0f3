"""Reserves a whole lot for an order, or none of it, so that two people never share a piece."""

import threading
import time
from contextlib import suppress

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput, NotFound
from slabtrace.messages import Message, Order, Reserve, Retract, stamp
from slabtrace.orders.picking import free
from slabtrace.partial_records import partial_records
from slabtrace.records import Record
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.services.publisher import MessagePublisher
from slabtrace_app.web.views import dock_preview

# On a cluster, a message is acknowledged a moment before its records change.
_RECORDED_WITHIN_S, _POLL_S = 5.0, 0.05
_NAMED = 3
_TERMS = ("customer", "variety", "thickness_mm", "area_m2", "max_delta_e")
_AGAINST_THE_TERMS = ("wrong_variety", "wrong_thickness")
_ONE_AT_A_TIME = threading.Lock()


class LotTaken(BadInput):
    """Some of the lot is no longer free, or is not what the order asks for."""


class LotReservation(Struct, kw_only=True, forbid_unknown_fields=True):
    """The terms fill in those that the order lacks, and replace none."""

    order: str
    slabs: list[str]
    customer: str | None = None
    variety: str | None = None
    thickness_mm: float | None = None
    area_m2: float | None = None
    max_delta_e: float | None = None


def reserve(
    client: Client, publisher: MessagePublisher, asked: LotReservation, by: str
) -> tuple[list[Message], bool]:
    """The messages that were sent, and whether the plant has stored them.

    Another dashboard or a station may reserve a piece in the same instant. The ledger gives it to
    the first, and the other's reservation is then taken back whole.
    """
    with _ONE_AT_A_TIME:
        message = Reserve(**stamp(), order=asked.order, slabs=asked.slabs, by=by)
        order = str(message.order)
        records = {r.id: r for r in partial_records(client.redis, message.slabs)}
        ours = {id_ for id_, record in records.items() if record.reserved == order}
        ours |= {record.id for record in free(client, records.values())}
        _refuse([_why_not(id_, records.get(id_)) for id_ in message.slabs if id_ not in ours])
        at_the_dock = dock_preview.preview(client, message.slabs, None, order)
        _refuse([alert.text for alert in at_the_dock if alert.kind in _AGAINST_THE_TERMS])
        messages: list[Message] = [*_new_terms(client, order, asked), message]
        if not publisher.send(messages):
            return messages, False
        if lost := [r for r in _recorded(client, message) if r.reserved not in (None, order)]:
            publisher.send(
                [Retract(**stamp(), station=OFFICE, message=m.id, by=by) for m in messages]
            )
            _refuse([_why_not(record.id, record) for record in lost])
        return messages, True


def _new_terms(client: Client, order: str, asked: LotReservation) -> list[Order]:
    old = dict.fromkeys(_TERMS)
    with suppress(NotFound):
        record = client.order(order)
        old = {name: getattr(record, name) for name in _TERMS}
    new = {name: old[name] or getattr(asked, name) for name in _TERMS}
    return [] if new == old else [Order(**stamp(), order=order, **new)]


def _recorded(client: Client, message: Reserve) -> list[Record]:
    deadline = time.monotonic() + _RECORDED_WITHIN_S
    while True:
        records = list(partial_records(client.redis, message.slabs))
        if all(record.reserved for record in records) or time.monotonic() > deadline:
            return records
        time.sleep(_POLL_S)


def _why_not(id: str, record: Record | None) -> str:
    if record is None or not record.stock:
        return f"{id} is not in stock"
    if record.reserved:
        return f"{id} is reserved for order {record.reserved}"
    return f"{id} is on hold" if record.held else f"{id} is in doubt, or packed for an order"


def _refuse(reasons: list[str]) -> None:
    if reasons:
        more = f"; and {len(reasons) - _NAMED} more" if len(reasons) > _NAMED else ""
        raise LotTaken(f"nothing was reserved: {'; '.join(reasons[:_NAMED])}{more}")
