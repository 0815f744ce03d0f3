"""Tracks a station's current warnings, for its operator and its status."""

import logging
from collections.abc import Callable
from typing import TypeVar

log = logging.getLogger(__name__)
T = TypeVar("T")


class StationWarnings:
    """One warning for each part. It is logged when it changes, not each time that it is set."""

    def __init__(self) -> None:
        self._warnings: dict[str, str | None] = {}

    def set(self, part: str, warning: str | None) -> None:
        earlier = self._warnings.get(part)
        self._warnings[part] = warning
        if warning and warning != earlier:
            log.warning("%s", warning)
        elif earlier and not warning:
            log.info("resolved: %s", earlier)

    def warnings(self) -> list[str]:
        return [warning for warning in list(self._warnings.values()) if warning]

    def call(self, callback: Callable[[T], None], value: T) -> None:
        """A callback's error is logged and stays in the status, and the station carries on."""
        try:
            callback(value)
        except Exception as error:
            log.exception("a callback failed")
            self.set("callback", f"a callback failed: {error!r}")
