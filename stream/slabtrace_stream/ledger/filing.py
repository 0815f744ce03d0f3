"""Puts each new fact in the dossiers that it concerns, and marks reused IDs and retractions."""

import hashlib
from bisect import insort
from collections.abc import Iterator, Sequence
from copy import copy

from slabtrace.messages import Cut, Decide, Label, Retract
from slabtrace.storage.dossiers import ContainerDossier, Dossier
from slabtrace.storage.facts import Fact
from slabtrace_stream.ledger.store.unit_of_work import Copy, UnitOfWork


def receipt_name(station: str, message_id: str) -> bytes:
    return hashlib.blake2b(f"{station}/{message_id}".encode(), digest_size=12).digest()


def file_facts(unit: UnitOfWork, facts: Sequence[Fact]) -> None:
    """Files the facts that are not repeats."""
    entries = [(receipt_name(fact.station, fact.message.id), _copy(fact), fact) for fact in facts]
    unit.receipts.load(name for name, _, _ in entries)
    unit.slabs.load(slab for _, _, fact in entries for slab in _slabs(fact))
    unit.containers.load(c.container for _, c, _ in entries if c.container is not None)
    to_mark = []
    for name, new, fact in entries:
        receipt = unit.receipts[name]
        if any(new.digest == old.digest for old in receipt.copies):
            continue
        insort(unit.receipts.edit(name).copies, new, key=lambda c: c.digest)
        _file(unit, new, copy(fact))
        if len(receipt.copies) > 1 or receipt.retractions or new.retracts:
            to_mark.append(name)
    _mark(unit, to_mark)


def _copy(fact: Fact) -> Copy:
    message = fact.message
    if isinstance(message, Retract):
        return Copy(fact.digest, retracts=receipt_name(message.station, message.message))
    return Copy(fact.digest, getattr(message, "slab", None), getattr(message, "container", None))


def _slabs(fact: Fact) -> list[str]:
    message = fact.message
    if isinstance(message, Cut):
        return [message.slab, *message.pieces]
    return [slab] if (slab := getattr(message, "slab", None)) else []


def _file(unit: UnitOfWork, new: Copy, fact: Fact) -> None:
    message = fact.message
    if new.retracts is not None:
        insort(unit.receipts.edit(new.retracts).retractions, fact, key=Fact.order)
    elif new.container is not None:
        insort(unit.containers.edit(new.container).facts, fact, key=Fact.order)
    elif new.slab is not None:
        insort(unit.slabs.edit(new.slab).facts, fact, key=Fact.order)
        unit.senders.setdefault(new.slab, set()).add(fact.station)
    if isinstance(message, Label | Decide) and message.variety:
        unit.varieties.note(message.variety, fact.time)
    if isinstance(message, Cut):
        for piece, share in _shares(fact, message):
            insort(unit.slabs.edit(piece).facts, share, key=Fact.order)
            unit.senders.setdefault(piece, set()).add(fact.station)


def _shares(fact: Fact, cut: Cut) -> Iterator[tuple[str, Fact]]:
    """The cut as each piece keeps it: with no sibling, or a long cut would cost its square."""
    for piece, size in zip(cut.pieces, cut.sizes(), strict=True):
        if piece != cut.slab:
            share, own_cut = copy(fact), copy(cut)
            own_cut.pieces, own_cut.size_mm = [piece], list(size) if size else None
            share.message = own_cut
            yield piece, share


def _mark(unit: UnitOfWork, names: list[bytes]) -> None:
    """Brings the facts of these receipts, and of those that they retract, in line with them."""
    done = set()
    for name in names:
        if name in done:
            continue
        done.add(name)
        receipt = unit.receipts[name]
        retractions = _retractions(unit, name, frozenset())
        for held in receipt.copies:
            if held.retracts is not None:
                names.append(held.retracts)
            if held.slab is not None and retractions:
                unit.senders.setdefault(held.slab, set()).update(r.station for r in retractions)
            for fact in _filed(unit, held):
                fact.reused, fact.retractions = len(receipt.copies) > 1, retractions


def _retractions(unit: UnitOfWork, name: bytes, above: frozenset[bytes]) -> tuple[Fact, ...]:
    """A message's retractions, each with its own. A ring of them stops where it closes."""
    above |= {name}
    found = []
    for retraction in map(copy, unit.receipts[name].retractions):
        own = receipt_name(retraction.station, retraction.message.id)
        if own not in above:
            retraction.retractions = _retractions(unit, own, above)
            found.append(retraction)
    return tuple(found)


def _filed(unit: UnitOfWork, held: Copy) -> list[Fact]:
    """The fact in each dossier that has it, open for editing."""
    if held.container is not None:
        return _matching(unit.containers.edit(held.container), held)
    if held.slab is None:
        return []
    slabs = dict.fromkeys(_slabs(_matching(unit.slabs[held.slab], held)[0]))
    unit.slabs.load(slabs)
    return [fact for slab in slabs for fact in _matching(unit.slabs.edit(slab), held)]


def _matching(dossier: Dossier | ContainerDossier, held: Copy) -> list[Fact]:
    return [fact for fact in dossier.facts if fact.digest == held.digest]
