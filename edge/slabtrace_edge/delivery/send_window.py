"""Tracks the messages in flight, and decides when to retransmit one. It does no input or output.

The server answers in about the order of sending. So a message that a later one has overtaken is
lost, and is sent again. Silence may only mean a slow server, so it gets a single probe, with
exponential backoff: the newest message, whose answer shows all that was lost before it.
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
    sequence: int
    sent_at: float
    repeats: int


class SendWindow:
    def __init__(self, limits: WindowLimits) -> None:
        self.limits = limits
        self._in_flight: dict[str, _InFlight] = {}  # by ID, in order of sending
        self._size = 0
        self._sequence = 0
        self._answered_sequence = 0
        self._probes = 0
        self._quiet_since = self._answered_at = 0.0
        self._gap_s = 0.0  # how long this server has lately taken from one answer to the next

    def __len__(self) -> int:
        return len(self._in_flight)

    def admitted(self, refs: Iterable[EntryRef]) -> list[EntryRef]:
        """The first of `refs` that fit. An ack names only IDs, so those in flight all differ."""
        chosen: dict[str, EntryRef] = {}
        size = self._size
        for ref in refs:
            size += ref.size
            count = len(self) + len(chosen)
            full = count >= self.limits.entries or (count and size > self.limits.size)
            if full or ref.id in chosen or ref.id in self._in_flight:
                break
            chosen[ref.id] = ref
        return list(chosen.values())

    def sent(self, ref: EntryRef, sha256: str, now: float) -> None:
        if not self._in_flight:
            self._quiet_since = self._answered_at = now
            self._gap_s = 0
        earlier = self._in_flight.pop(ref.id, None)
        self._size += 0 if earlier else ref.size
        self._sequence += 1
        repeats = earlier.repeats + 1 if earlier else 0
        self._in_flight[ref.id] = _InFlight(ref, sha256, self._sequence, now, repeats)

    def id_of(self, sha256: str) -> str | None:
        return next((id_ for id_, each in self._in_flight.items() if each.sha256 == sha256), None)

    def answered(self, id_: str, now: float) -> EntryRef | None:
        """None where the ID is not in flight here."""
        flight = self._in_flight.pop(id_, None)
        if flight is None:
            return None
        self._size -= flight.ref.size
        self._answered_sequence = max(self._answered_sequence, flight.sequence)
        if now > self._answered_at and not flight.repeats:
            gap_s = min(now - self._answered_at, 2 * self.limits.longest_wait_s)
            self._gap_s = max(gap_s, 0.8 * self._gap_s)
        self._probes, self._quiet_since, self._answered_at = 0, now, now
        return flight.ref

    def still_writing(self, now: float) -> None:
        """The time that a slow link takes is not the server's silence."""
        self._quiet_since = now

    def overdue(self, now: float, limit: int) -> list[EntryRef]:
        """What to send again now."""
        lost: list[EntryRef] = []
        for flight in self._in_flight.values():
            if flight.sequence > self._answered_sequence or len(lost) == limit:
                break
            if now - flight.sent_at >= self.limits.wait_s(flight.repeats):
                lost.append(flight.ref)
        timeout_s = max(self.limits.wait_s(self._probes), 2 * self._gap_s)
        if lost or not self._in_flight or now - self._quiet_since < timeout_s:
            return lost
        self._probes, self._quiet_since = self._probes + 1, now
        return [next(reversed(self._in_flight.values())).ref]
