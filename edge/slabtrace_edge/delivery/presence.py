"""Schedules a station's status heartbeat, and detects a second station with the same name."""

import time
import uuid

from slabtrace.health import STATION_HEARTBEAT_S
from slabtrace.messages import Status

_MIN_GAP_S = 0.25


class Presence:
    def __init__(self, name: str) -> None:
        self.instance = uuid.uuid4().hex[:12]
        self._name = name
        self._duplicates: dict[str | None, float] = {}
        self._published_at: float = -STATION_HEARTBEAT_S
        self._stale = True

    def changed(self) -> None:
        self._stale = True

    def due(self) -> bool:
        """True once for each status that should go out."""
        now = time.monotonic()
        if now - self._published_at < (_MIN_GAP_S if self._stale else STATION_HEARTBEAT_S):
            return False
        self._published_at, self._stale = now, False
        return True

    def heard(self, status: Status) -> None:
        """Takes a status that was published just now under this station's name."""
        if not status.online:
            # The will of an earlier run or connection can come late, and covers the true state.
            self._duplicates.pop(status.instance, None)
            self.changed()
        elif status.instance not in (self.instance, None):
            self._duplicates[status.instance] = time.monotonic()

    def warning(self) -> str | None:
        now = time.monotonic()
        self._duplicates = {
            instance: at
            for instance, at in self._duplicates.items()
            if now - at < 3 * STATION_HEARTBEAT_S
        }
        if not self._duplicates:
            return None
        return (
            f"two stations are running under the name {self._name!r}: "
            "give each its own with `slabtrace station add`"
        )
