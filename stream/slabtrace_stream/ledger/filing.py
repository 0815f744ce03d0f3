"""Puts each new fact in the dossiers that it concerns, and marks reused IDs and retractions."""

from bisect import insort
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import datetime

from msgspec.structs import replace

from slabtrace.messages import Cut, Decide, Label, Move, Order, Reservation
from slabtrace.storage import keys
from slabtrace.storage.facts import Fact, SortKey
from slabtrace_stream.ledger import container_history, identities, receipts, slab_history
from slabtrace_stream.ledger.receipts import receipt_name
from slabtrace_stream.ledger.store.transaction import Transaction
from slabtrace_stream.ledger.store.unit_of_work import PLANT_FIELDS, Copy, UnitOfWork

_FEW = 16


def file_facts(unit: UnitOfWork, facts: Sequence[Fact]) -> None:
    """Files the facts that are not repeats."""
    identities.resolve_file_names(unit, facts)
    entries = [(receipt_name(f.station, f.message.id), receipts.copy_of(f), f) for f in facts]
    targets = [new.retracts for _, new, _ in entries if new.retracts]
    unit.receipts.load([*(name for name, _, _ in entries), *targets])
    unit.receipts.load(n + new.digest for n, new, _ in entries if unit.receipts[n].pages)
    known = [each for name in targets for each in unit.receipts[name].copies]
    unit.slabs.load([*(s for f in facts for s in _slabs(f)), *(c.slab for c in known if c.slab)])
    unit.containers.load(new.container for _, new, _ in entries if new.container is not None)
    to_mark: list[tuple[bytes, Copy]] = []
    for name, new, fact in entries:
        if receipts.is_repeat(unit, name, new.digest):
            continue
        receipt, fact = unit.receipts[name], copy(fact)
        fact.reused = bool(receipt.copies)
        if len(receipt.copies) == 1 and not receipt.pages:
            _mark_reused(unit, receipt.copies[0])
        to_mark += [(name, changed) for changed in receipts.add_copy(unit, name, new)]
        if new.retracts is None:
            _file(unit, new, fact)
        else:
            fact.reused = False
            if target := receipts.add_retraction(unit, new.retracts, fact):
                to_mark.append((new.retracts, target))
    for found in {receipts.followed(unit, name, each): None for name, each in to_mark}:
        if found:
            _mark_retractions(unit, *found)


def prefetch(transaction: Transaction, facts: Sequence[Fact]) -> None:
    """For a message or two, round trips cost more than the work, so the first reads are joined."""
    if len(facts) <= _FEW and len(slabs := [s for f in facts for s in _slabs(f)]) <= _FEW:
        names = [receipt_name(fact.station, fact.message.id) for fact in facts]
        transaction.prefetch({keys.PLANT: PLANT_FIELDS, keys.RECEIPTS: names, keys.DOSSIERS: slabs})


def note_place(unit: UnitOfWork, piece: str, fact: Fact) -> None:
    if fact.place is not None and piece not in unit.slabs[fact.place.slab].placed:
        unit.change_slab(fact.place.slab).placed.append(piece)


def _slabs(fact: Fact) -> list[str]:
    message = fact.message
    if isinstance(message, Cut):
        return [message.slab, *(piece for piece in message.pieces if piece != message.slab)]
    if isinstance(message, Reservation):
        return message.slabs
    return [slab] if (slab := getattr(message, "slab", None)) else []


def _file(unit: UnitOfWork, new: Copy, fact: Fact) -> None:
    message = fact.message
    if new.slab is not None:
        slab_history.add(unit, new.slab, fact)
        unit.senders[new.slab].add(fact.station)
        if fact.place:
            note_place(unit, new.slab, fact)
        if unit.slabs[new.slab].is_alias:
            identities.forward(unit, new.slab, fact)
    elif new.container is not None:
        container_history.put(unit, new.container, fact)
        unit.container_senders[new.container].add(fact.station)
    else:
        insort(_log_of(unit, new, isinstance(message, Order)), fact, key=Fact.order)
    if isinstance(message, (Label, Decide)) and message.variety:
        unit.spellings.note_variety(message.variety, fact.time, confirmed=message.new_variety)
    elif isinstance(message, Order) and message.variety:
        unit.spellings.note_variety(message.variety, fact.time, confirmed=False)
    elif isinstance(message, Move):
        unit.spellings.note_location(message.location, fact.time)
    elif isinstance(message, (Cut, Reservation)):
        for slab, share in _shares(fact, message):
            slab_history.add(unit, slab, share)
            unit.senders[slab].add(fact.station)


def _log_of(unit: UnitOfWork, filed: Copy, is_order: bool) -> list[Fact]:
    if filed.order is not None:
        dossier = unit.change_order(filed.order)
        return dossier.facts if is_order else dossier.reservations
    assert filed.location is not None
    return unit.locations.edit(filed.location).facts


def _shares(fact: Fact, message: Cut | Reservation) -> Iterator[tuple[str, Fact]]:
    """The fact as each slab keeps it: with no sibling, or a long list would cost its square."""
    if isinstance(message, Reservation):
        for slab in message.slabs:
            reservation = copy(message)
            reservation.slabs = [slab]
            yield slab, replace(fact, message=reservation)
        return
    for piece, size in zip(message.pieces, message.sizes(), strict=True):
        if piece != message.slab:
            share, cut = copy(fact), copy(message)
            share.message, cut.pieces, cut.size_mm = cut, [piece], list(size) if size else None
            yield piece, share


def _mark_reused(unit: UnitOfWork, first: Copy) -> None:
    """A flag is not worth reopening an archive for."""
    if first.retracts is None:
        for fact in _filed(unit, first, reopen=False):
            fact.reused = True
        _forward(unit, first)


def _mark_retractions(unit: UnitOfWork, name: bytes, filed: Copy) -> None:
    retractions = receipts.retractions_of(unit, name, filed.digest)
    for fact in _filed(unit, filed, reopen=True):
        fact.retractions = retractions
    stations = {retraction.station for retraction in retractions}
    if filed.slab is not None:
        unit.senders[filed.slab] |= stations
    elif filed.container is not None:
        unit.container_senders[filed.container] |= stations
    _forward(unit, filed)


def _forward(unit: UnitOfWork, filed: Copy) -> None:
    if filed.slab is not None and unit.slabs[filed.slab].is_alias:
        for fact in _matching(unit.slabs[filed.slab].facts, filed):
            identities.forward(unit, filed.slab, fact)


def _filed(unit: UnitOfWork, filed: Copy, *, reopen: bool) -> list[Fact]:
    """The fact in each dossier that has it, open for editing."""
    if filed.container is not None:
        horizon = unit.containers[filed.container].horizon
        if horizon and filed.time <= horizon[0] and not reopen:
            return []
        dossier = container_history.open_at(unit, filed.container, _first_key(filed.time))
        return _matching(dossier.facts, filed)
    if filed.slab is not None:
        found = _in_slab(unit, filed.slab, filed, reopen)
    else:
        logs = (_log_of(unit, filed, is_order) for is_order in (False, True))
        found = next(filter(None, (_matching(log, filed) for log in logs)))
    others = [slab for fact in found for slab in _slabs(fact) if slab != filed.slab]
    unit.slabs.load(others)
    return found + [fact for slab in others for fact in _in_slab(unit, slab, filed, reopen)]


def _in_slab(unit: UnitOfWork, slab: str, filed: Copy, reopen: bool) -> list[Fact]:
    dossier = unit.change_slab(slab)
    if reopen:
        slab_history.restore(unit, dossier)
    return _matching(dossier.facts, filed)


def _matching(facts: list[Fact], filed: Copy) -> list[Fact]:
    return [fact for fact in facts if fact.digest == filed.digest]


def _first_key(time: datetime) -> SortKey:
    return time, "", time, "", b""
