"""Keeps each load and each order in step with its pieces, and runs the check at the dock."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from zlib import crc32

import msgspec

from slabtrace.messages import Order
from slabtrace.records import Alert, LoadPiece, OrderRecord
from slabtrace.storage.dossiers import Dossier, Load, LoadMember, OrderDossier
from slabtrace.storage.facts import unretracted
from slabtrace_stream.ledger.container_history import present_state
from slabtrace_stream.ledger.rules import containers, dock
from slabtrace_stream.ledger.rules.dismissals import is_dismissed
from slabtrace_stream.ledger.rules.whereabouts import Trip
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

_PIECES_FOR_COMPARISON = 200


def present_load(container: str) -> str:
    """The name of what a container holds now. No ID holds a control character."""
    return f"{container}\x1f"


def load_name(trip: Trip | None, piece: LoadPiece) -> str:
    return present_load(piece.container or "") + (trip.fact.digest.hex() if trip else "")


def update_members(
    unit: UnitOfWork, pieces: Sequence[tuple[Dossier, list[tuple[Trip | None, LoadMember]]]]
) -> None:
    """Enters each stone in its loads, and takes it out of those that it no longer belongs to."""
    gone, changed = [], []
    for dossier, memberships in pieces:
        old, dossier.loads = dossier.loads, {}
        for trip, member in memberships:
            name = load_name(trip, member.piece)
            dossier.loads[name] = crc32(msgspec.msgpack.encode((member, trip and trip.order)))
            if dossier.loads[name] != old.get(name):
                changed.append((name, dossier, trip, member))
        gone += [(name, dossier.id) for name in old if name not in dossier.loads]
        if all(member.returned for _, member in memberships):
            dossier.load_alerts = []
    unit.loads.load([*(name for name, _ in gone), *(change[0] for change in changed)])
    for name, id_ in gone:
        load = _change(unit, name)
        del load.members[id_]
        load.told.pop(id_, None)
    for name, dossier, trip, member in changed:
        load = _change(unit, name)
        load.container, load.members[dossier.id] = member.piece.container, member
        load.told.pop(dossier.id, None)
        if dossier.load_alerts and not member.returned:
            load.told[dossier.id] = dossier.load_alerts
        if trip:
            load.shipped, load.stated_order = trip.fact.time, trip.order


def _change(unit: UnitOfWork, name: str) -> Load:
    unit.todo.loads[name] = None
    return unit.loads.edit(name)


def check_loads(unit: UnitOfWork, names: list[str]) -> None:
    """A load that is for an order is left to be checked with all that order's other loads."""
    unit.loads.load(names)
    unit.containers.load(filter(None, (unit.loads[name].container for name in names)))
    named = (order for n in names for order in (unit.loads[n].order, unit.loads[n].stated_order))
    unit.orders.load(filter(None, named))
    for name in names:
        load = unit.loads.edit(name)
        stated = load.stated_order
        if load.container:
            unit.todo.containers[load.container] = None
            if load.shipped is None:
                stated = present_state(unit, load.container).order
        order = (stated or containers.reserved_order(_pieces([load]))) if load.members else None
        if load.order not in (None, order):
            del unit.change_order(load.order or "").loads[name]
        load.order = order
        if order:
            unit.change_order(order).loads[name] = len(load.members)
        else:
            _check(unit, [load], None)


def check_order(unit: UnitOfWork, dossier: OrderDossier) -> OrderRecord | None:
    """Checks its loads, and gives its record. None where nothing stands that names it."""
    facts, reservations = unretracted(dossier.facts), unretracted(dossier.reservations)
    if not (facts or reservations or dossier.loads or dossier.reserved):
        return None
    record = _terms(unit, dossier)
    unit.loads.load(dossier.loads)
    loads = [unit.loads[name] for name in sorted(dossier.loads)]
    unit.containers.load(load.container for load in loads if load.container)
    alerts = _check(unit, loads, record)
    pieces = _pieces(loads, returned=False)
    record.alerts = alerts
    record.shipped = sorted(piece.id for piece in pieces if piece.shipped)
    record.packed = sorted(piece.id for piece in pieces if not piece.shipped)
    record.reserved = sorted(dossier.reserved.keys() - record.packed)
    times = [fact.time for fact in (*facts[-1:], *reservations[-1:])]
    times += (piece.shipped or piece.since for piece in _pieces(loads))
    record.updated = max(times).astimezone(UTC) if times else None
    return record


def check_changed_loads(unit: UnitOfWork, dossier: OrderDossier) -> None:
    """For a large order: the station hears at once, from a check against its first pieces."""
    changed = [name for name in unit.loads.edited() if name in dossier.loads]
    others = [name for name in dossier.loads if name not in changed]
    counts = accumulate(dossier.loads[name] for name in others)
    first = others[: sum(count <= _PIECES_FOR_COMPARISON for count in counts) + 1]
    if changed:
        unit.loads.load(first)
        compared = _pieces((unit.loads[name] for name in first), returned=False)
        _check(unit, [unit.loads[name] for name in changed], _terms(unit, dossier), compared)


def _terms(unit: UnitOfWork, dossier: OrderDossier) -> OrderRecord:
    record, facts = OrderRecord(id=dossier.id), unretracted(dossier.facts)
    if facts and isinstance(terms := facts[-1].message, Order):
        record.customer, record.thickness_mm = terms.customer, terms.thickness_mm
        record.area_m2, record.max_delta_e = terms.area_m2, terms.max_delta_e
        record.variety = terms.variety and unit.spellings.variety(terms.variety)
    return record


def _pieces(loads: Iterable[Load], *, returned: bool | None = None) -> list[LoadPiece]:
    members = (member for load in loads for _, member in sorted(load.members.items()))
    return [member.piece for member in members if returned in (None, member.returned)]


def _check(
    unit: UnitOfWork, loads: list[Load], order: OrderRecord | None, others: Sequence[LoadPiece] = ()
) -> list[Alert]:
    """Gives the open alerts. Returned pieces keep theirs on the shipment, but spoil no other."""

    def tolerance(variety: str | None) -> float | None:
        entry = unit.spellings.catalogue.by_name(variety) if variety else None
        return (order.max_delta_e if order else None) or (entry.max_delta_e if entry else None)

    def alerts_by_piece(pieces: list[LoadPiece]) -> dict[str | None, list[Alert]]:
        found = defaultdict(list)
        for alert in dock.check(pieces, order, tolerance) if pieces else ():
            found[alert.slab].append(alert)
        return found

    present = [*others, *_pieces(loads, returned=False)]
    found = alerts_by_piece(present)
    open_alerts = []
    for load in loads:
        as_it_left = found
        if returned := _pieces([load], returned=True):
            ids = {piece.id for piece in returned}
            as_it_left = alerts_by_piece([p for p in present if p.id not in ids] + returned)
        alerts = [
            alert
            for id_, member in sorted(load.members.items())
            for alert in (as_it_left if member.returned else found).get(id_, ())
        ]
        open_alerts += _deliver(unit, load, alerts)
    return open_alerts


def _deliver(unit: UnitOfWork, load: Load, alerts: list[Alert]) -> list[Alert]:
    """Stores a load's alerts, and gives the open ones to its pieces and its container."""
    mixed, odd_pieces = containers.mixed_varieties(_pieces([load]))
    own = _still_open(unit, load, [*alerts, *odd_pieces])
    told = defaultdict(list)
    for alert in own:
        told[alert.slab or ""].append(alert)
    if retold := [id_ for id_ in {*told, *load.told} if told.get(id_) != load.told.get(id_)]:
        unit.slabs.load(retold)
        for id_ in sorted(retold):
            unit.change_alerts(id_).load_alerts = told.get(id_, [])
    alerts = [mixed, *alerts] if mixed else alerts
    if retold or alerts != load.alerts:
        unit.loads.edit(load.name)
        load.alerts, load.told = alerts, dict(told)
    open_alerts = [alert for alert in own if alert.kind != "mixed_crate"]
    if mixed and len(open_alerts) < len(own):
        open_alerts.insert(0, mixed)
    if load.container:
        lasting = unit.containers[load.container].lasting
        if lasting.get(load.name) != (open_alerts if alerts else None):
            unit.containers.edit(load.container)
            unit.todo.containers[load.container] = None
            lasting[load.name] = open_alerts
            if not alerts:
                del lasting[load.name]
    return open_alerts


def _still_open(unit: UnitOfWork, load: Load, alerts: list[Alert]) -> list[Alert]:
    """An alert ends when its piece comes back, or when it is dismissed there or on the crate."""
    on_container = {}
    if alerts and load.container:
        on_container = present_state(unit, load.container).dismissals
    found = []
    for alert in alerts:
        member = load.members[alert.slab or ""]
        arose = _arose(alert, member.piece)
        dismissed = (is_dismissed(d, alert.kind, arose) for d in (member.dismissals, on_container))
        if not member.returned and not any(dismissed):
            found.append(alert)
    return found


def _arose(alert: Alert, piece: LoadPiece) -> datetime:
    """Held or promised stone must not leave unnoticed, whatever was dismissed in the yard."""
    if alert.kind == "held" and piece.held:
        return piece.shipped or max(piece.since, piece.held.time)
    if alert.kind == "wrong_order":
        return piece.shipped or max(piece.since, piece.reserved_since or piece.since)
    return piece.since
