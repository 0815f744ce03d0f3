"""A Redis connection that notices a stalled link."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from slabtrace.errors import BadInput, NewerFormat, Unavailable
from slabtrace.storage import keys

# redis-py types each reply as "a value or an awaitable", which no caller could use without a cast.
Redis = Any

LINK_ERRORS = (redis.ConnectionError, redis.TimeoutError)


class _Packer:
    """redis-py looks at each argument in Python first, which was a third of a message's cost."""

    @staticmethod
    def pack(command: str, *arguments: str | bytes | float) -> list[bytes]:
        words: Any = (*command.split(), *arguments)  # hiredis types it as a tuple of one
        return [hiredis.pack_command(words)]


def connect(url: str, timeout_s: float = 10) -> Redis:
    """A pool that connects at first use. A command is sent again once, on a new connection."""
    try:
        return redis.Redis.from_url(
            url,
            protocol=2,
            socket_timeout=timeout_s,
            socket_connect_timeout=timeout_s,
            retry=Retry(NoBackoff(), 1),
            command_packer=_Packer,
        )
    except ValueError as error:
        raise BadInput(f"not a Redis URL: {error}") from None


@contextmanager
def unavailable_on_error() -> Iterator[None]:
    """Turns a lost link into Unavailable."""
    try:
        yield
    except LINK_ERRORS as error:
        raise Unavailable(f"cannot reach Redis; is the plant up? ({error})") from error


def check_format(stored: bytes | None) -> None:
    if stored is not None and int(stored) > keys.FORMAT_VERSION:
        raise NewerFormat(
            f"this plant's records have format {int(stored)}, which needs a newer Slabtrace"
        )


def is_upgraded(stored_format: bytes | None, progress: bytes | None) -> bool:
    """Whether no migration is due or under way, given the plant's `format` and `upgrade` fields."""
    return progress is None and (stored_format is None or int(stored_format) >= keys.FORMAT_VERSION)
