"""Holds and reservations, which pass from a stone to what is cut from it."""

from datetime import datetime
from typing import Literal, NamedTuple

from slabtrace.messages import Hold, Release, Reservation, Reserve
from slabtrace.records import Held
from slabtrace.storage.facts import Fact, SortKey
from slabtrace_stream.ledger.rules.whereabouts import Whereabouts


class HoldChange(NamedTuple):
    """A hold, or a release where `held` is None, on the stone `depth` cuts below its block."""

    key: SortKey
    depth: int
    held: Held | None


class ReservationChange(NamedTuple):
    """`for_all` says that it also reaches the pieces that were cut off before it."""

    key: SortKey
    what: Literal["reserve", "unreserve", "leave", "return"]
    order: str | None
    for_all: bool
    is_own: bool = True


class Reserved(NamedTuple):
    """The order that has the stone, and the latest other one that asked for it meanwhile."""

    order: str | None = None
    since: datetime | None = None
    refused: ReservationChange | None = None


def hold_changes(above: list[HoldChange], facts: list[Fact], depth: int) -> list[HoldChange]:
    own = []
    for fact in facts:
        message = fact.message
        if isinstance(message, Hold):
            on = message.slab or message.container or ""
            own.append(
                HoldChange(fact.order(), depth, Held(message.reason, message.by, fact.time, on))
            )
        elif isinstance(message, Release):
            own.append(HoldChange(fact.order(), depth, None))
    return sorted(above + own, key=lambda change: change[:2]) if own else above


def held_at(changes: list[HoldChange], until: SortKey | None = None) -> Held | None:
    """A release ends the holds on that stone and those that it inherits, not a piece's own."""
    active: list[HoldChange] = []
    for change in changes:
        if until and change.key > until:
            break
        if change.held:
            active.append(change)
        else:
            active = [hold for hold in active if hold.depth > change.depth]
    return active[-1].held if active else None


def inherited_reservations(
    above: list[ReservationChange], cut: SortKey | None
) -> list[ReservationChange]:
    """A remnant is stock of its own, so what happens to it passes only to pieces cut later."""
    return [
        change._replace(for_all=True, is_own=False)
        for change in above
        if change.for_all or cut is None or change.key < cut
    ]


def reservation_changes(
    above: list[ReservationChange], facts: list[Fact], where: Whereabouts
) -> list[ReservationChange]:
    own = [
        ReservationChange(
            key := fact.order(),
            "reserve" if isinstance(fact.message, Reserve) else "unreserve",
            str(fact.message.order),
            where.state_at(key) == "cut",
        )
        for fact in facts
        if isinstance(fact.message, Reservation)
    ]
    own += [
        ReservationChange(key, "return" if state == "in_stock" else "leave", None, False)
        for key, state in where.changes
        if state != "cut"
    ]
    return sorted(above + own, key=lambda change: change.key) if own else above


def reserved_at(changes: list[ReservationChange], before: SortKey | None = None) -> Reserved:
    """The first reservation holds until its own order frees the stone, or the stone leaves."""
    now, is_here = Reserved(), True
    for change in changes:
        if before and change.key >= before:
            break
        if change.order is None:
            is_here = change.what == "return"
            now = now if is_here else Reserved()
        elif change.what == "unreserve":
            if change.order == now.order:
                now = Reserved()
            elif now.refused and change.order == now.refused.order:
                now = now._replace(refused=None)
        elif is_here and now.order is None:
            now = Reserved(change.order, change.key[0])
        elif is_here and change.is_own and change.order != now.order:
            now = now._replace(refused=change)
    return now
