"""Measures how far a station's clock is from the server's, for each message in its outbox.

The offset travels beside a message and never changes its content, so a repeat is still a repeat.
All figures are compared as boot times (a clock's reading less the machine's uptime), which stay
constant until that clock is set. Delay can only make the server's boot time look earlier.
"""

import sys
import threading
import time
from bisect import bisect_right
from dataclasses import dataclass
from operator import attrgetter

from slabtrace.limits import CLOCK_TOLERANCE_S
from slabtrace_edge.delivery.outbox import EntryRef, Outbox

# A smaller difference may be the network's delay, and is left alone.
MIN_OFFSET_S = 5
# How long a connection holds messages back for a first reading of the server's clock.
WAIT_S = 6
_JITTER_S = 0.5
_ESTIMATE_VALID_S = 300
_FIRST_PLACE = attrgetter("first_place")


def uptime_s() -> float:
    """Unlike `time.monotonic` on Linux and macOS, it goes on while the machine sleeps."""
    if sys.platform == "win32":
        return time.monotonic()
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def _local_boot_s() -> float:
    return time.time() - uptime_s()


class ServerClock:
    """Estimates the server's boot time from the times that it publishes."""

    def __init__(self) -> None:
        self.boot_s: float | None = None
        self.has_reading = False
        self._previous_s = self._previous_at = self._confirmed_at = 0.0

    def add_reading(self, server_time_s: float) -> None:
        """One that is far from the local clock counts once the next reading agrees with it."""
        now = uptime_s()
        boot_s = server_time_s - now
        steady = abs(boot_s - self._previous_s) < _JITTER_S < now - self._previous_at
        self._previous_s, self._previous_at, self.has_reading = boot_s, now, True
        if not steady and abs(boot_s - _local_boot_s()) > MIN_OFFSET_S:
            return
        expired = now - self._confirmed_at > _ESTIMATE_VALID_S
        if self.boot_s is None or expired or boot_s > self.boot_s - _JITTER_S / 10:
            self.boot_s, self._confirmed_at = boot_s, now

    def offset_s(self, local_boot_s: float | None = None) -> float | None:
        """What to add to the local clock: as it is now, or as it was with that boot time."""
        if self.boot_s is None:
            return None
        offset_s = self.boot_s - (_local_boot_s() if local_boot_s is None else local_boot_s)
        return round(offset_s, 3) if abs(offset_s) > MIN_OFFSET_S else 0.0


@dataclass
class _Period:
    """Entries that share an offset, up to the next period. `boot_s` is None after a restart."""

    first_place: int
    offset_s: float | None
    boot_s: float | None = None


class ClockCorrection:
    """Keeps the offsets of an outbox's entries, across restarts and changes of the clock."""

    def __init__(self, outbox: Outbox) -> None:
        self.server = ServerClock()
        self._outbox = outbox
        self._periods = [_Period(*row) for row in outbox.clock_offsets() or [(0, None)]]
        self._last_put_at = 0.0
        self._lock = threading.Lock()

    def before_put(self) -> None:
        """Starts a new period if the clock has been set, or has drifted."""
        with self._lock:
            boot_s, last = _local_boot_s(), self._periods[-1]
            idle_s, self._last_put_at = uptime_s() - self._last_put_at, uptime_s()
            offset_s = self.server.offset_s(boot_s)
            unchanged = last.boot_s is not None and abs(boot_s - last.boot_s) < _JITTER_S
            if last.boot_s is not None and last.offset_s is not None and offset_s is not None:
                continuous_s = last.offset_s + (0 if unchanged else last.boot_s - boot_s)
                if continuous_s - offset_s < CLOCK_TOLERANCE_S:
                    # Going back by less than the idle time keeps the station's own order.
                    offset_s = max(offset_s, continuous_s - idle_s / 2)
                unchanged &= abs(offset_s - last.offset_s) < _JITTER_S
            if not unchanged:
                first, following = self._outbox.places()
                passed = bisect_right(self._periods, first, key=_FIRST_PLACE) - 1
                kept = [p for p in self._periods[max(0, passed) :] if p.first_place < following]
                self._periods = [*kept, _Period(following, offset_s, boot_s)]
                self._save()

    def awaits_server(self) -> bool:
        """Whether to hold messages back: the clock looks wrong, or a backlog is at stake."""
        if self.server.boot_s is not None:
            return False
        return self.server.has_reading or self._outbox.age_s() > MIN_OFFSET_S

    def offset_s(self, ref: EntryRef) -> float:
        """Fixed when the first entry of its period is sent: 0 if the server is still unheard."""
        with self._lock:
            period = self._periods[bisect_right(self._periods, ref.place, key=_FIRST_PLACE) - 1]
            if period.offset_s is None:
                period.offset_s = self.server.offset_s(period.boot_s) or 0.0
                if period.boot_s is None and ref.queued > time.time() + CLOCK_TOLERANCE_S:
                    period.offset_s = 0.0  # the clock has gone back since that run
                self._save()
            return period.offset_s

    def warning(self) -> str | None:
        offset_s = self.server.offset_s() or 0
        if abs(offset_s) <= CLOCK_TOLERANCE_S:
            return None
        side = "behind" if offset_s > 0 else "ahead of"
        return (
            f"this station's clock is {abs(offset_s) / 60:,.0f} min {side} the server's: "
            "its messages are corrected, but set the clock"
        )

    def _save(self) -> None:
        self._outbox.save_clock_offsets([(p.first_place, p.offset_s) for p in self._periods])
