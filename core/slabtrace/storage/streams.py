"""Following a Redis stream without missing an entry."""

import logging
import re
import time
from collections.abc import Iterator

from slabtrace.errors import BadInput, EventsExpired
from slabtrace.storage import keys
from slabtrace.storage.connection import LINK_ERRORS, Redis

OLDEST = "0"

Entry = tuple[str, bytes]

_ENTRY_ID = re.compile(r"(\d{1,19})(?:-(\d{1,19}))?")
_log = logging.getLogger(__name__)


def position(entry_id: str) -> tuple[int, int]:
    """An entry ID in a form that sorts."""
    match = _ENTRY_ID.fullmatch(entry_id)
    if match is None:
        raise BadInput(f"{entry_id!r:.60} is not an event ID; one looks like 1767225600000-0")
    return int(match[1]), int(match[2] or 0)


def newest(redis: Redis, stream: str) -> str:
    """The ID to read after for only what is yet to come."""
    if not redis.exists(stream):
        return OLDEST
    return str(redis.xinfo_stream(stream)["last-generated-id"].decode())


def read(redis: Redis, stream: str, after: str, wait_s: float = 0, count: int = 500) -> list[Entry]:
    """The next entries' IDs and data. Raises EventsExpired if retention took any of them."""
    start = position(after)
    with redis.pipeline(transaction=False) as pipe:
        pipe.xread({stream: after}, count=count, block=round(wait_s * 1000) or None)
        pipe.hget(keys.TRIMMED, stream)
        reply, trimmed = pipe.execute()
    if after != OLDEST and trimmed and start < position(trimmed.decode()):
        raise EventsExpired(
            f"entries after {after} are past their retention; read the records afresh, "
            f"or resume from {OLDEST} for the oldest that is kept"
        )
    return entries(reply)


def entries(reply: list[tuple[bytes, list[tuple[bytes, dict[bytes, bytes]]]]]) -> list[Entry]:
    """From the reply to XREAD or XREADGROUP on one stream."""
    return [(id_.decode(), row[b"data"]) for _, rows in reply or () for id_, row in rows if row]


def follow(redis: Redis, stream: str, after: str, *, forever: bool) -> Iterator[Entry]:
    """Each entry after `after`. With `forever` it waits for more, and rides out a lost link."""
    while True:
        try:
            batch = read(redis, stream, after, wait_s=1 if forever else 0)
        except LINK_ERRORS as error:
            if not forever:
                raise
            _log.warning("Lost Redis (%s); will resume after %s", error, after)
            time.sleep(1)
            continue
        if not batch and not forever:
            return
        yield from batch
        after = batch[-1][0] if batch else after
