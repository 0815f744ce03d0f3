"""The check at the dock for pieces that are about to be packed or shipped. It writes nothing."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from slabtrace.client import Client
from slabtrace.orders.recalls import order_or_blank
from slabtrace.records import Alert, AlertKind, LoadPiece, OrderRecord, Record
from slabtrace_stream.ledger.rules import dock

_DOUBTFUL = ("mismatch", "uncertain", "unknown")
_EARLIER = datetime(2000, 1, 1, tzinfo=UTC)


def preview(
    client: Client, slabs: Sequence[str], container: str | None, order: str | None
) -> list[Alert]:
    """The alerts that these slabs would get; with no slabs, those of all that the container holds.

    With no order given, it is the container's, or else the one that a slab is reserved for.
    """
    crates = client.containers_of([container] if container else [])
    crate = next((each for each in crates if each.state == "in_stock"), None)
    inside = crate.slabs if crate else []
    new = client.records_of(slabs or inside)
    order = order or (crate and crate.order) or next((r.reserved for r in new if r.reserved), None)
    terms = order_or_blank(client, order) if order else None
    load = {*inside, *(terms.packed + terms.shipped if terms else [])} - {r.id for r in new}
    earlier = client.records_of(list(load))
    pieces = [_load_piece(record, record.container, _EARLIER) for record in earlier]
    pieces += [_load_piece(record, container, datetime.now(UTC)) for record in new]
    ids = {record.id for record in new}
    alerts = [_not_in_stock(record) for record in new if not record.stock]
    if crates and not (crate or slabs):
        gone = crates[0]
        kind: AlertKind = "shipped_twice" if gone.state == "shipped" else "handled_when_gone"
        alerts.append(Alert(kind, f"Crate {gone.id} is {gone.state} already"))
    held_now = set(inside)
    together = [*new, *(record for record in earlier if record.id in held_now)]
    varieties = sorted({record.variety for record in together if record.variety})
    if container and len(varieties) > 1:
        text = f"Crate {container} would hold {' and '.join(varieties)}"
        alerts.append(Alert("mixed_crate", text))
    alerts += [
        Alert("doubtful_packed", f"The status of {record.id} is {record.status}", record.id)
        for record in new
        if record.stock and record.status in _DOUBTFUL
    ]
    return alerts + [
        a for a in dock.check(pieces, terms, _variety_tolerance(client)) if a.slab in ids
    ]


def _not_in_stock(record: Record) -> Alert:
    if record.state == "in_stock":
        return Alert("unknown_id", f"{record.id} is no stock", record.id)
    return Alert("handled_when_gone", f"{record.id} is {record.state} already", record.id)


class ShadeLimits(NamedTuple):
    """`tolerance` is None where nothing yet suggests one. `resolution` is what scatter can hide."""

    tolerance: float | None
    resolution: float


def shade_limits(client: Client, order: OrderRecord, records: Sequence[Record]) -> ShadeLimits:
    """Those in force for an order with these pieces."""
    of_variety = _variety_tolerance(client)
    pieces = [_load_piece(record, record.container, _EARLIER) for record in records]
    found = list(dock.compare_shades(pieces, order, of_variety))
    given = order.max_delta_e or of_variety(order.variety)
    return ShadeLimits(
        given or max((each.tolerance for each in found), default=None),
        max((each.resolution for each in found), default=0),
    )


def _variety_tolerance(client: Client) -> dock.Tolerance:
    limits = {variety.name: variety.max_delta_e for variety in client.catalogue().varieties}
    return lambda variety: limits.get(variety or "")


def _load_piece(record: Record, container: str | None, since: datetime) -> LoadPiece:
    return LoadPiece(
        id=record.id,
        since=since,
        container=container,
        shipped=_EARLIER if record.state == "shipped" and since == _EARLIER else None,
        variety=record.variety,
        thickness_mm=record.thickness_mm,
        finish=record.finish,
        lab=record.lab,
        shade_source=record.shade_source,
        shade_error=record.shade_error,
        shade_readings=record.shade_readings,
        block=record.block,
        held=record.held,
        reserved=record.reserved,
    )
