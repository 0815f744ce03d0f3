"""When a station must publish its status, and what other statuses under its name mean."""

import time
import uuid

from slabtrace.messages import Status

HEARTBEAT_S = 10.0
_LEAST_GAP_S = 0.25


class Presence:
    def __init__(self, name: str) -> None:
        self.instance = uuid.uuid4().hex[:12]
        self._name = name
        self._twins: dict[str | None, float] = {}
        self._said_at = -HEARTBEAT_S
        self._stale = True

    def changed(self) -> None:
        self._stale = True

    def due(self) -> bool:
        """True once for each status that should go out."""
        now = time.monotonic()
        if now - self._said_at < (_LEAST_GAP_S if self._stale else HEARTBEAT_S):
            return False
        self._said_at, self._stale = now, False
        return True

    def heard(self, status: Status) -> None:
        """Takes a status that was published just now under this station's name."""
        if not status.online:
            # The will of an earlier run or connection can come late, and covers the true state.
            self._twins.pop(status.instance, None)
            self.changed()
        elif status.instance not in (self.instance, None):
            self._twins[status.instance] = time.monotonic()

    def warning(self) -> str | None:
        now = time.monotonic()
        self._twins = {twin: at for twin, at in self._twins.items() if now - at < 3 * HEARTBEAT_S}
        if not self._twins:
            return None
        return (
            f"two stations are running under the name {self._name!r}: "
            "give each its own with `slabtrace station add`"
        )
