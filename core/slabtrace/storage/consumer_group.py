"""Reading a Redis stream as one of a group, which keeps its place on the server."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress

from redis import ResponseError

from slabtrace.errors import EventsExpired
from slabtrace.storage import keys
from slabtrace.storage.connection import LINK_ERRORS, Redis
from slabtrace.storage.streams import OLDEST, Entry, entries, position

# Entries that a reader has held this long go to another.
ABANDONED_S = 600

_BATCH = 100
_log = logging.getLogger(__name__)


class ConsumerGroup:
    """Each entry goes to one reader of the group, and again if that reader never finished it."""

    def __init__(self, redis: Redis, stream: str, group: str, reader: str) -> None:
        self._redis = redis
        self._stream, self._group, self._reader = stream, group, reader

    def join(self, after: str) -> None:
        """Makes the group, if it is new, with its place at `after`."""
        position(after)
        start = self._trimmed() or OLDEST if after == OLDEST else after
        try:
            self._redis.xgroup_create(self._stream, self._group, start, mkstream=True)
        except ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def follow(self, *, forever: bool) -> Iterator[Entry]:
        """An entry counts as finished when the next one is asked for."""
        finished: list[str] = []
        try:
            while (batch := self._next(finished, forever)) or forever:
                for entry in batch:
                    yield entry
                    finished.append(entry[0])
        finally:
            with suppress(*LINK_ERRORS):
                self._acknowledge(finished)

    def _next(self, finished: list[str], forever: bool) -> list[Entry]:
        try:
            self._acknowledge(finished)
            self._check_retention()
            return self._read("0") or self._adopt() or self._read(">", wait_s=int(forever))
        except LINK_ERRORS as error:
            if not forever:
                raise
            _log.warning("Lost Redis (%s); group %s will resume", error, self._group)
            time.sleep(1)
            return []

    def _acknowledge(self, finished: list[str]) -> None:
        if finished:
            self._redis.xack(self._stream, self._group, *finished)
            finished.clear()

    def _read(self, start: str, wait_s: int = 0) -> list[Entry]:
        """From "0" Redis gives this reader's unfinished entries, and from ">" new ones."""
        wanted, block = {self._stream: start}, wait_s * 1000 or None
        return entries(self._redis.xreadgroup(self._group, self._reader, wanted, _BATCH, block))

    def _adopt(self) -> list[Entry]:
        idle_ms = round(ABANDONED_S * 1000)
        names = self._stream, self._group, self._reader
        return entries([(b"", self._redis.xautoclaim(*names, idle_ms, count=_BATCH)[1])])

    def _trimmed(self) -> str | None:
        last = self._redis.hget(keys.TRIMMED, self._stream)
        return last.decode() if last else None

    def _check_retention(self) -> None:
        if (trimmed := self._trimmed()) is None:
            return
        groups = {group["name"].decode(): group for group in self._redis.xinfo_groups(self._stream)}
        unread = position(groups[self._group]["last-delivered-id"].decode()) < position(trimmed)
        if unread or self._redis.xpending_range(self._stream, self._group, "-", trimmed, 1):
            raise EventsExpired(
                f"entries that group {self._group!r} had not read are past their retention; "
                "start a group under a new name, and fill the gap from Client.examples()"
            )
