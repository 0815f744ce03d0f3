"""Where a stone is and in what state, from its facts in order."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from slabtrace import messages
from slabtrace.messages import Cut, Measurement, Move, Pack, Return, Scrap, Ship, Unpack
from slabtrace.records import Flag, State
from slabtrace.storage.facts import Fact, SortKey

# Sawing one block can take weeks, with a correction of its label in between.
REUSE_GAP = timedelta(days=30)
# These are sent from a desk: they say nothing of where the stone is.
_PAPERWORK = (messages.Decide, messages.Instruction, messages.Reservation, messages.Offcut)


@dataclass(slots=True)
class Trip:
    """One shipment of a stone. `since` is when it was packed, or else when it was shipped."""

    fact: Fact
    container: str | None
    order: str | None
    since: datetime
    returned: bool = False


@dataclass(slots=True)
class Whereabouts:
    """Where a stone is now, and how it got there.

    Attributes:
        container: The one that it is in, or that it left in.
        packed: When it went into that container.
        moves: Each location that it has had, from the fact with that key on.
        changes: Each state that it has had, likewise.
        departures: For each container, the facts with which it left that one by itself.
        shipped_again: The last `ship` that came while it was shipped already.
        handled_when_gone: The last fact that cut, packed or shipped it while it was not there, or
            that measured it long after it left.
    """

    state: State = "in_stock"
    stage: str | None = None
    location: str | None = None
    container: str | None = None
    packed: datetime | None = None
    order: str | None = None
    flags: list[Flag] = field(default_factory=list)
    moves: list[tuple[SortKey, str | None]] = field(default_factory=list)
    changes: list[tuple[SortKey, State]] = field(default_factory=list)
    departures: dict[str, list[SortKey]] = field(default_factory=dict)
    trips: list[Trip] = field(default_factory=list)
    shipped_again: Fact | None = None
    handled_when_gone: Fact | None = None

    def state_at(self, key: SortKey) -> State:
        return next((state for since, state in reversed(self.changes) if since < key), "in_stock")


def whereabouts(
    timeline: Sequence[Fact],
    ids: Container[str],
    holds: Callable[[Cut], bool],
    location: str | None = None,
) -> Whereabouts:
    """Also marks as missed what happened to a container that the stone had left.

    `ids` are the stone's present and former IDs, `holds` says whether a cut counts, and `location`
    is where it starts.
    """
    walk = _Walk(Whereabouts(location=location), ids)
    now = walk.now
    for fact in timeline:
        message = fact.message
        if isinstance(message, Measurement) and now.state == "in_stock" and not fact.retractions:
            now.stage = message.stage or now.stage
            continue
        if container := getattr(message, "container", None):
            fact.missed = container != walk.inside and not isinstance(message, Pack)
        if fact.missed or fact.retracted or isinstance(message, _PAPERWORK):
            continue
        if not isinstance(message, Cut) or holds(message):
            walk.step(fact)
    return now


class _Walk:
    """`inside` is the container whose facts apply, even to a stone that should have left."""

    def __init__(self, now: Whereabouts, ids: Container[str]) -> None:
        self.now = now
        self.inside: str | None = None
        self._ids = ids

    def step(self, fact: Fact) -> None:
        now, message = self.now, fact.message
        is_own_cut = isinstance(message, Cut) and message.slab in self._ids
        self._follow_container(fact, is_own_cut)
        if now.state == "in_stock":
            now.stage = message.stage or now.stage
            now.container = self.inside
            self._in_stock(fact, is_own_cut)
        else:
            self._after_the_end(fact, is_own_cut)

    def _follow_container(self, fact: Fact, is_own_cut: bool) -> None:
        message, was_inside = fact.message, self.inside
        if isinstance(message, Pack):
            if message.container != was_inside or self.now.state != "in_stock":
                self.now.packed = fact.time
            self.inside = message.container
        elif isinstance(message, Unpack):
            self.inside = was_inside = None
        elif isinstance(message, Return) and self.now.state == "in_stock":
            return
        elif is_own_cut or (isinstance(message, (Move, Ship, Scrap, Return)) and message.slab):
            self.inside = None
        if was_inside not in (None, self.inside):
            self.now.departures.setdefault(was_inside or "", []).append(fact.order())

    def _in_stock(self, fact: Fact, is_own_cut: bool) -> None:
        now, message = self.now, fact.message
        if isinstance(message, Move):
            self._move(fact, message.location)
        elif isinstance(message, Pack) and fact.container_location:
            self._move(fact, fact.container_location)
        elif isinstance(message, Cut) and is_own_cut and message.slab not in message.pieces:
            self._become(fact, "cut")
        elif isinstance(message, (Ship, Scrap)):
            self._become(fact, "shipped" if isinstance(message, Ship) else "scrapped")
            self._move(fact, None)
            now.order = fact.container_order if message.order is None else str(message.order)
            if isinstance(message, Ship):
                since = now.packed if now.container and now.packed else fact.time
                now.trips.append(Trip(fact, now.container, now.order, since))

    def _after_the_end(self, fact: Fact, is_own_cut: bool) -> None:
        """Flags a sign of life from an ID that should be gone: it may be on another stone."""
        now, message = self.now, fact.message
        if isinstance(message, (Pack, Ship)) or (isinstance(message, Cut) and now.state != "cut"):
            now.handled_when_gone = fact
        elif isinstance(message, Measurement) and now.state != "cut":
            (left, *_), _ = now.changes[-1]
            if fact.time - left >= REUSE_GAP:
                now.handled_when_gone = fact
        if isinstance(message, Return) and now.state != "cut":
            if now.state == "shipped":
                now.trips[-1].returned = True
            self._become(fact, "in_stock")
            self._move(fact, fact.container_location)
            now.order, now.container, now.shipped_again = None, self.inside, None
            now.stage, now.packed = message.stage or now.stage, fact.time
        elif isinstance(message, Cut) and is_own_cut and now.state == "cut":
            if message.slab in message.pieces:
                self._become(fact, "in_stock")
        elif not isinstance(message, (messages.Label, Unpack, Cut)) or is_own_cut:
            if isinstance(message, messages.Describe) and not message.is_bare:
                return
            if isinstance(message, Ship) and now.state == "shipped":
                now.shipped_again = fact
            text = f"A {message.kind} came from {fact.station} after it was {now.state}"
            was_cut = now.state == "cut"
            flag = Flag("activity_after_cut" if was_cut else "activity_after_leaving", text)
            if flag not in now.flags:
                now.flags.append(flag)

    def _move(self, fact: Fact, location: str | None) -> None:
        if location != self.now.location:
            self.now.location = location
            self.now.moves.append((fact.order(), location))

    def _become(self, fact: Fact, state: State) -> None:
        self.now.state, self.now.handled_when_gone = state, None
        self.now.changes.append((fact.order(), state))
