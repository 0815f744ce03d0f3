"""Which letters are on their way, and when one must go again. It does no input or output.

The server answers in about the order of sending. So a letter that a later one has overtaken is
lost, and goes again. Silence may only mean a slow server, so it gets a single probe, ever more
rarely: the newest letter, whose answer shows all that was lost before it.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from slabtrace.limits import MEGABYTE
from slabtrace_edge.delivery.outbox import EntryRef


@dataclass(frozen=True)
class WindowLimits:
    """The most that may be unanswered at once, and the first and longest wait for an answer."""

    entries: int
    size: int
    first_wait_s: float
    longest_wait_s: float

    def wait_s(self, tries: int) -> float:
        return min(self.first_wait_s * 2.0 ** min(tries, 16), self.longest_wait_s)


SMALL = WindowLimits(entries=1000, size=4 * MEGABYTE, first_wait_s=1, longest_wait_s=8)
FRAMES = WindowLimits(entries=16, size=16 * MEGABYTE, first_wait_s=3, longest_wait_s=60)


@dataclass(slots=True)
class _InFlight:
    ref: EntryRef
    sha256: str
    turn: int
    sent_at: float
    repeats: int


class SendWindow:
    def __init__(self, pace: WindowLimits) -> None:
        self.pace = pace
        self._flights: dict[str, _InFlight] = {}  # by ID, in order of sending
        self._size = 0
        self._turn = 0
        self._answered_turn = 0
        self._probes = 0
        self._quiet_since = self._answered_at = 0.0
        self._gap_s = 0.0  # how long this server has lately taken from one answer to the next

    def __len__(self) -> int:
        return len(self._flights)

    def admitted(self, refs: Iterable[EntryRef]) -> list[EntryRef]:
        """The first of `slips` that fit. An ack names only an ID, so two with one ID take turns."""
        chosen: dict[str, EntryRef] = {}
        size = self._size
        for ref in refs:
            size += ref.size
            count = len(self) + len(chosen)
            full = count >= self.pace.entries or (count and size > self.pace.size)
            if full or ref.id in chosen or ref.id in self._flights:
                break
            chosen[ref.id] = ref
        return list(chosen.values())

    def sent(self, ref: EntryRef, sha256: str, now: float) -> None:
        if not self._flights:
            self._quiet_since = self._answered_at = now
            self._gap_s = 0
        earlier = self._flights.pop(ref.id, None)
        self._size += 0 if earlier else ref.size
        self._turn += 1
        repeats = earlier.repeats + 1 if earlier else 0
        self._flights[ref.id] = _InFlight(ref, sha256, self._turn, now, repeats)

    def id_of(self, sha256: str) -> str | None:
        return next((id_ for id_, each in self._flights.items() if each.sha256 == sha256), None)

    def answered(self, id_: str, now: float) -> EntryRef | None:
        """None where the ID is not on its way from here."""
        flight = self._flights.pop(id_, None)
        if flight is None:
            return None
        self._size -= flight.ref.size
        self._answered_turn = max(self._answered_turn, flight.turn)
        if now > self._answered_at and not flight.repeats:
            gap_s = min(now - self._answered_at, 2 * self.pace.longest_wait_s)
            self._gap_s = max(gap_s, 0.8 * self._gap_s)
        self._probes, self._quiet_since, self._answered_at = 0, now, now
        return flight.ref

    def still_writing(self, now: float) -> None:
        """The time that a slow link takes is not the server's silence."""
        self._quiet_since = now

    def overdue(self, now: float, limit: int) -> list[EntryRef]:
        """What to send again now."""
        lost: list[EntryRef] = []
        for flight in self._flights.values():
            if flight.turn > self._answered_turn or len(lost) == limit:
                break
            if now - flight.sent_at >= self.pace.wait_s(flight.repeats):
                lost.append(flight.ref)
        patience_s = max(self.pace.wait_s(self._probes), 2 * self._gap_s)
        if lost or not self._flights or now - self._quiet_since < patience_s:
            return lost
        self._probes, self._quiet_since = self._probes + 1, now
        return [next(reversed(self._flights.values())).ref]
