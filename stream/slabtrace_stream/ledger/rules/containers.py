"""Rules for crates and bundles: what they hold at each time, and what that stone shares."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import copy

from msgspec.structs import replace

from slabtrace.messages import Dismiss, Move, Pack, Packing, Return, Scrap, Ship, Unpack
from slabtrace.records import Alert, LoadPiece
from slabtrace.storage.dossiers import ContainerDossier, ContainerState
from slabtrace.storage.facts import Fact, SortKey

# A fact, or the ID of a slab that left by itself.
Entry = tuple[SortKey, Fact | str]


def entries_of(dossier: ContainerDossier) -> list[Entry]:
    entries: list[Entry] = [(fact.order(), fact) for fact in dossier.facts]
    if dossier.departures:
        entries += dossier.departures
        entries.sort(key=lambda entry: entry[0])
    return entries


def copy_of(start: ContainerState | None) -> ContainerState:
    return replace(start, held=dict(start.held)) if start else ContainerState()


def advance(now: ContainerState, entry: Fact | str) -> None:
    """Packing a container that has left starts a new load: it came back empty."""
    if isinstance(entry, str):
        now.held.pop(entry, None)
        return
    if entry.retractions and entry.retracted:
        return
    now.first_seen = now.first_seen or entry.time
    match message := entry.message:
        case Move():
            now.location = message.location
        case Pack():
            if now.state != "in_stock":
                now.held = {}
            if message.order is not None or not now.held:
                now.order = None if message.order is None else str(message.order)
            now.state, now.first_packed = "in_stock", now.first_packed or entry.time
            now.held |= dict.fromkeys(message.slabs)
        case Unpack():
            for slab in message.slabs:
                now.held.pop(slab, None)
        case Ship() | Scrap():
            now.state = "shipped" if isinstance(message, Ship) else "scrapped"
            now.location = None
        case Return():
            now.state, now.order = "in_stock", None
        case Dismiss():
            now.dismissals = now.dismissals | {message.alert or "": entry.time}


def sharers(now: ContainerState, fact: Fact) -> Sequence[str]:
    """The slabs that a fact applies to. Moving a container that has left moves no stone."""
    if isinstance(fact.message, Packing):
        return fact.message.slabs
    if isinstance(fact.message, Move) and now.state != "in_stock":
        return ()
    return list(now.held)


def share_of(fact: Fact, slab: str, now: ContainerState) -> Fact:
    """A container's fact as one slab keeps it. `now` is the container's state after it."""
    share = copy(fact)
    if isinstance(share.message, Packing):
        share.message = copy(share.message)
        share.message.slabs = [slab]
    if isinstance(share.message, (Pack, Return)):
        share.container_location = now.location
    elif isinstance(share.message, Ship):
        share.container_order = now.order
    return share


def reserved_order(pieces: Sequence[LoadPiece]) -> str | None:
    """The order that most of a load's pieces were reserved for when they joined it."""
    reserved = sorted(
        (piece.since, piece.id, piece.reserved)
        for piece in pieces
        if piece.reserved_since and piece.reserved_since <= (piece.shipped or piece.since)
    )
    return next((order for order, _ in Counter(o for _, _, o in reserved).most_common(1)), None)


def mixed_varieties(pieces: Sequence[LoadPiece]) -> tuple[Alert | None, Iterator[Alert]]:
    """The alert for a container, and one for each piece that is not of its main variety."""
    counts = Counter(p.variety for p in sorted(pieces, key=lambda p: (p.since, p.id)) if p.variety)
    if len(counts) < 2:
        return None, iter(())
    main = counts.most_common(1)[0][0]
    return Alert(
        "mixed_crate", f"{pieces[0].container} holds mixed varieties: {', '.join(sorted(counts))}"
    ), (
        Alert("mixed_crate", f"{p.id} is {p.variety}, in {p.container} with {main}", p.id)
        for p in pieces
        if p.variety not in (None, main)
    )
