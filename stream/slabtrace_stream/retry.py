"""Tells passing failures, which are retried, from messages that crash, which are set aside."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import redis

from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

T = TypeVar("T")

MAX_CRASHES = 5
_TRIES = 3
_TRANSIENT_REDIS_ERRORS = ("OOM", "MISCONF", "READONLY", "NOREPLICAS", "BUSY", "LOADING", "NOPERM")
_log = logging.getLogger(__name__)


class PoisonMessage(SlabtraceError):
    """A message has brought its process down again and again."""


def is_transient(error: Exception) -> bool:
    """Whether a server or the disk is at fault, rather than the message."""
    if type(error) is redis.ResponseError:
        return str(error).startswith(_TRANSIENT_REDIS_ERRORS)
    return isinstance(error, redis.RedisError | OSError | Unavailable)


def retry_forever(work: Callable[[], T], on_trouble: Callable[[str | None], None]) -> T:
    """Does `work`, for as long as it takes. `on_trouble` hears each failure, and None after it."""
    pause_s = 0.05
    while True:
        try:
            result = work()
        except Exception as error:
            if not is_transient(error):
                raise
            _log.warning("Trying again in %.2f s: %s", pause_s, error)
            on_trouble(str(error))
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 2)
        else:
            on_trouble(None)
            return result


def isolate_failures(
    items: Sequence[T],
    work: Callable[[Sequence[T]], None],
    give_up: Callable[[T, Exception], None],
    tries: int = _TRIES,
) -> None:
    """Does `work` on all `items` but those that keep crashing it, which are found by halving."""
    try:
        if items:
            work(items)
    except Exception as error:
        if is_transient(error):
            raise
        if len(items) > 1:
            isolate_failures(items[: len(items) // 2], work, give_up)
            isolate_failures(items[len(items) // 2 :], work, give_up)
        elif tries > 1 and not isinstance(error, PoisonMessage):
            isolate_failures(items, work, give_up, tries - 1)
        else:
            _log.exception("A message keeps crashing")
            give_up(items[0], error)


@contextmanager
def crash_counter(connection: Redis, name: bytes) -> Iterator[None]:
    """Counts, in Redis, the times that the process died inside this block for one message.

    Native code can take the process with it, and the message would then come back for ever.
    """
    try:
        if connection.hincrby(keys.CRASH_COUNTS, name) > MAX_CRASHES:
            raise PoisonMessage(f"the process died {MAX_CRASHES} times while working on it")
        yield
    finally:
        connection.hdel(keys.CRASH_COUNTS, name)
