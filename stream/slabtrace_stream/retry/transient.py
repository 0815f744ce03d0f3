"""Retries work that failed because of a server or the disk."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

import redis

from slabtrace.errors import Unavailable

T = TypeVar("T")

_TRANSIENT_REDIS_ERRORS = ("OOM", "MISCONF", "READONLY", "NOREPLICAS", "BUSY", "LOADING", "NOPERM")
_log = logging.getLogger(__name__)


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
