"""Counts, in Redis, the processes that died while they worked on a message.

Native code can end its process, and the broker would then deliver the same message for ever.
A process writes its own token before the work and deletes the entry after it, so the tokens of
other processes in an entry are crashes. A lost link to Redis never counts as one.
"""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from slabtrace.errors import SlabtraceError
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

MAX_CRASHES = 5
# After this many, the members of a batch are worked on singly, to find the one at fault.
_MAX_BATCH_CRASHES = 2
_PROCESS_TOKEN = secrets.token_hex(6).encode()


class PoisonMessage(SlabtraceError):
    """A message, or one in a batch, has repeatedly ended its process."""


@contextmanager
def crash_counter(redis: Redis, *names: bytes, stage: str) -> Iterator[None]:
    """Guards one `stage` of the work on the items with these `names`.

    Each stage has its own count. At the limit, every entry to the block raises PoisonMessage,
    until `forget_crashes`. Use it inside `isolate_failures`, which splits a batch that raises.
    """
    fields = [stage.encode() + b":" + name for name in names]
    stored = redis.hmget(keys.CRASH_COUNTS, fields)
    dead = [set((tokens or b"").split()) - {_PROCESS_TOKEN} for tokens in stored]
    crashes = max(map(len, dead))
    if crashes >= (MAX_CRASHES if len(names) == 1 else _MAX_BATCH_CRASHES):
        raise PoisonMessage(f"the process died {crashes} times while {stage} it")
    entries = (b" ".join([*tokens, _PROCESS_TOKEN]) for tokens in dead)
    redis.hset(keys.CRASH_COUNTS, mapping=dict(zip(fields, entries, strict=True)))
    try:
        yield
    finally:
        redis.hdel(keys.CRASH_COUNTS, *fields)


def forget_crashes(redis: Redis) -> None:
    """Lets every stage try every item again."""
    redis.delete(keys.CRASH_COUNTS)
