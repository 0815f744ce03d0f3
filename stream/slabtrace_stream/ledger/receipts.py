"""Tells repeats from new messages, and finds the one message that each retraction means."""

import hashlib
from collections.abc import Iterator
from copy import copy
from datetime import timedelta

from slabtrace.messages import Count, Order, Reservation, Retract
from slabtrace.names import name_key
from slabtrace.storage.facts import Fact
from slabtrace_stream.ledger.store.unit_of_work import (
    Copy,
    MessageReceipt,
    StoredRetraction,
    UnitOfWork,
)

_PAGE_COPIES = 16
# A station's times may be corrected by slightly different offsets, so a stated one is not exact.
_STATED_TIME_TOLERANCE = timedelta(hours=1)


def receipt_name(station: str, message_id: str) -> bytes:
    return hashlib.blake2b(f"{station}/{message_id}".encode(), digest_size=12).digest()


def copy_of(fact: Fact) -> Copy:
    message, digest, time = fact.message, fact.digest, fact.time
    if (slab := getattr(message, "slab", None)) is not None:
        return Copy(digest, time, slab)
    if isinstance(message, Retract):
        return Copy(digest, time, retracts=receipt_name(message.station, message.message))
    if isinstance(message, (Order, Reservation)):
        return Copy(digest, time, order=str(message.order))
    if isinstance(message, Count):
        return Copy(digest, time, location=name_key(message.location))
    return Copy(digest, time, container=getattr(message, "container", None))


def is_repeat(unit: UnitOfWork, name: bytes, digest: bytes) -> bool:
    receipt = unit.receipts[name]
    if any(old.digest == digest for old in receipt.copies):
        return True
    return bool(receipt.pages and unit.receipts[name + digest].pages)


def add_copy(unit: UnitOfWork, name: bytes, new: Copy) -> list[Copy]:
    """Gives the copies whose retractions have changed: a retraction may have meant the new one."""
    receipt = unit.receipts.edit(name)
    if len(receipt.copies) == _PAGE_COPIES:
        unit.receipts.put(_page_name(name, receipt.pages), MessageReceipt(receipt.copies))
        for old in receipt.copies:
            unit.receipts.put(name + old.digest, MessageReceipt(pages=1))
        receipt.copies, receipt.pages = [], receipt.pages + 1
    receipt.copies.append(new)
    changed: list[Copy] = []
    for retraction in receipt.retractions:
        former = retraction.target
        retraction.target = _meant(retraction.fact, [new, former] if former else [new])
        if retraction.target is new:
            changed += filter(None, (former, new))
    return changed


def add_retraction(unit: UnitOfWork, name: bytes, fact: Fact) -> Copy | None:
    """Gives the copy that it takes back."""
    target = _meant(fact, copies(unit, name))
    retractions = unit.receipts.edit(name).retractions
    retractions.append(StoredRetraction(fact, target))
    retractions.sort(key=lambda retraction: retraction.fact.order())
    return target


def copies(unit: UnitOfWork, name: bytes) -> list[Copy]:
    names = [*(_page_name(name, page) for page in range(unit.receipts[name].pages)), name]
    unit.receipts.load(names)
    return [each for page in names for each in unit.receipts[page].copies]


def retractions_of(
    unit: UnitOfWork, name: bytes, digest: bytes, above: frozenset[bytes] = frozenset()
) -> tuple[Fact, ...]:
    """A message's retractions, each with its own. A ring of them stops where it closes."""
    above |= {digest}
    found = []
    for retraction in unit.receipts[name].retractions:
        fact, target = copy(retraction.fact), retraction.target
        if target and target.digest == digest and fact.digest not in above:
            own = receipt_name(fact.station, fact.message.id)
            fact.retractions = retractions_of(unit, own, fact.digest, above)
            found.append(fact)
    return tuple(found)


def followed(unit: UnitOfWork, name: bytes, start: Copy) -> tuple[bytes, Copy] | None:
    """The message itself, or the one that a chain of retractions leads to, with its receipt."""
    at: Copy | None = start
    seen = set()
    while at and at.retracts is not None and at.digest not in seen:
        seen.add(at.digest)
        name, digest = at.retracts, at.digest
        at = next(r.target for r in unit.receipts[name].retractions if r.fact.digest == digest)
    return (name, at) if at and at.retracts is None else None


def facts_under(unit: UnitOfWork, name: bytes) -> Iterator[Fact]:
    """The latest facts about slabs under a receipt. For a retraction, the one that it leads to."""
    for each in unit.receipts[name].copies:
        if (found := followed(unit, name, each)) and (slab := found[1].slab) is not None:
            yield from (f for f in unit.slabs[slab].facts if f.digest == found[1].digest)


def _meant(fact: Fact, candidates: list[Copy]) -> Copy | None:
    """The one that it pins, else the latest up to its own time, else the first after it."""
    retract = fact.message
    assert isinstance(retract, Retract)
    candidates = [each for each in candidates if each.digest != fact.digest]
    if retract.digest is not None:
        return next((each for each in candidates if each.digest.hex() == retract.digest), None)
    if (stated := retract.message_time) is not None:
        # The station's clock was as wrong for the message as for its retraction.
        times = stated, stated + (fact.time - retract.time)
        gaps = ((min(abs(c.time - time) for time in times), c.digest, c) for c in candidates)
        near = [gap for gap in gaps if gap[0] <= _STATED_TIME_TOLERANCE]
        return min(near)[2] if near else None
    return min(
        candidates,
        key=lambda each: (each.time > fact.time, abs(each.time - fact.time), each.digest),
        default=None,
    )


def _page_name(name: bytes, page: int) -> bytes:
    return name + page.to_bytes(4)
