"""All-or-nothing changes to Redis that are safe under racing workers.

A transaction notes each hash field that it reads and queues its writes. One script then checks
that none of those fields has changed, and makes the writes. If one has, the work is done again.
"""

import hashlib
import secrets
import time
from collections.abc import Callable, Container
from itertools import count
from typing import TypeVar

from redis.exceptions import NoScriptError

from slabtrace import keys
from slabtrace.connection import Redis
from slabtrace_stream.faults import is_passing

K = TypeVar("K", str, bytes)
Field = str | bytes
Argument = str | bytes | int | float

_COMMIT = """
local turn = redis.call('GET', KEYS[1])
if turn and turn ~= ARGV[1] then return 0 end
local at = 3
for _ = 1, tonumber(ARGV[2]) do
    local value = redis.call('HGET', ARGV[at], ARGV[at + 1])
    if (value and redis.sha1hex(value) or '') ~= ARGV[at + 2] then return 0 end
    at = at + 3
end
while at <= #ARGV do
    local count = tonumber(ARGV[at])
    redis.call(unpack(ARGV, at + 1, at + count))
    at = at + count + 1
end
if turn then redis.call('DEL', KEYS[1]) end
return 1
"""
_COMMIT_SHA = hashlib.sha1(_COMMIT.encode(), usedforsecurity=False).hexdigest()
_REMEMBERED = 2000
_REMEMBERED_BYTES = 16_000
_FREE_ATTEMPTS = 2
_TURN_S = 2.0


class Guesses:
    """The fields that this process saw last, so that a lone message needs one round trip.

    A wrong guess does no harm: the commit fails, as after any change, and the work is done again
    from real reads. Fields of the hashes in `mostly_absent` are guessed not to exist.
    """

    def __init__(self, mostly_absent: Container[str]) -> None:
        self.mostly_absent = mostly_absent
        self.values: dict[tuple[str, Field], bytes | None] = {}

    def learn(self, seen: dict[tuple[str, Field], bytes | None]) -> None:
        if len(self.values) > _REMEMBERED:
            self.values.clear()
        for (key, field), value in seen.items():
            if key not in self.mostly_absent and len(value or b"") <= _REMEMBERED_BYTES:
                self.values[key, field] = value
            else:
                self.values.pop((key, field), None)


class Transaction:
    def __init__(self, redis: Redis, guesses: Guesses | None = None) -> None:
        self.redis = redis
        self.checks: list[Argument] = []
        self.writes: list[Argument] = []
        self.seen: dict[tuple[str, Field], bytes | None] = {}
        self._guesses = guesses

    def read(self, key: str, fields: list[K]) -> list[bytes | None]:
        """The fields of a hash. The commit fails if any has changed by then."""
        values = self._guess(key, fields) or self.redis.hmget(key, fields)
        for field, value in zip(fields, values, strict=True):
            mark = "" if value is None else hashlib.sha1(value, usedforsecurity=False).hexdigest()
            self.checks += key, field, mark
            self.seen[key, field] = value
        return values

    def write(self, *command: Argument) -> None:
        self.writes.append(len(command))
        self.writes += command

    def set(self, key: str, field: Field, value: bytes) -> None:
        self.write("HSET", key, field, value)
        self.seen[key, field] = value

    def _guess(self, key: str, fields: list[K]) -> list[bytes | None] | None:
        if self._guesses is None:
            return None
        if key in self._guesses.mostly_absent:
            return [None] * len(fields)
        known = self._guesses.values
        return [known[key, f] for f in fields] if all((key, f) in known for f in fields) else None


def transact(
    redis: Redis, work: Callable[[Transaction], None], guesses: Guesses | None = None
) -> None:
    """Runs `work` until its writes go through.

    A worker that keeps losing takes a turn, during which no other commits, so that a correction
    to a whole block is not starved by single readings. The turn expires, and safety never rests
    on it: the checks are made all the same.
    """
    token = secrets.token_hex(8)
    for attempt in count(0 if guesses else 1):
        started = time.monotonic()
        transaction = Transaction(redis, guesses if attempt == 0 else None)
        try:
            work(transaction)
        except Exception as error:
            # Reads on either side of another worker's commit can contradict each other.
            if is_passing(error) or _commit(redis, token, transaction.checks, []):
                raise
        else:
            if _commit(redis, token, transaction.checks, transaction.writes):
                break
        if attempt >= _FREE_ATTEMPTS:
            _take_turn(redis, token, _TURN_S + 2 * (time.monotonic() - started))
    if guesses:
        guesses.learn(transaction.seen)


def _commit(redis: Redis, token: str, checks: list[Argument], writes: list[Argument]) -> bool:
    arguments = 1, keys.TURN, token, len(checks) // 3, *checks, *writes
    try:
        return bool(redis.evalsha(_COMMIT_SHA, *arguments))
    except NoScriptError:
        return bool(redis.eval(_COMMIT, *arguments))


def _take_turn(redis: Redis, token: str, seconds: float) -> None:
    while not redis.set(keys.TURN, token, nx=True, px=round(seconds * 1000)):
        if redis.get(keys.TURN) == token.encode():
            return
        time.sleep(0.005)
