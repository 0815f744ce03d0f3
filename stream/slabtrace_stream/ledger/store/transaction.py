"""Optimistic transactions on Redis.

A transaction notes each hash field that it reads and queues its writes. One script then checks
that none of those fields has changed, and makes the writes. If one has, the work is done again.
"""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count
from typing import Any, TypeVar

from redis.exceptions import NoScriptError

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace_stream.retry import is_transient

K = TypeVar("K", str, bytes)
Field = str | bytes
Argument = str | bytes | int | float

# Lua unpacks at most 8,000 values for one call.
ARGUMENTS_A_COMMAND = 1000

_COMMIT = """
local lock = redis.call('GET', KEYS[1])
if lock and lock ~= ARGV[1] then return 0 end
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
if lock then redis.call('DEL', KEYS[1]) end
return 1
"""
_READ = """
local values = {}
for at = 1, #ARGV, 2 do values[#values + 1] = redis.call('HGET', ARGV[at], ARGV[at + 1]) end
return values
"""
_SHAS = {s: hashlib.sha1(s.encode(), usedforsecurity=False).hexdigest() for s in (_COMMIT, _READ)}
_FREE_ATTEMPTS = 2
_LOCK_S = 2.0


class Transaction:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self.checks: list[Argument] = []
        self.writes: list[Argument] = []
        self._fetched: dict[tuple[str, Field], bytes | None] = {}

    def prefetch(self, wanted: Mapping[str, Iterable[Field]]) -> None:
        """Fetches a few fields of several hashes in one round trip, for `read` to find."""
        names = [(key, field) for key, fields in wanted.items() for field in fields]
        values = _run(self.redis, _READ, 0, *chain.from_iterable(names))
        self._fetched = dict(zip(names, values, strict=True))

    def read(self, key: str, fields: list[K]) -> list[bytes | None]:
        """The fields of a hash. The commit fails if any has changed by then."""
        try:
            values = [self._fetched[key, field] for field in fields]
        except KeyError:
            values = self.redis.hmget(key, fields)
        for field, value in zip(fields, values, strict=True):
            mark = "" if value is None else hashlib.sha1(value, usedforsecurity=False).hexdigest()
            self.checks += key, field, mark
        return values

    def write(self, *command: Argument) -> None:
        self.writes.append(len(command))
        self.writes += command


def transact(redis: Redis, work: Callable[[Transaction], None]) -> None:
    """Runs `work` until its writes go through.

    A worker that keeps losing takes the commit lock, so that a correction to a whole block is
    not starved by single readings. The lock expires, and safety never rests on
    it: the checks are made all the same.
    """
    token = secrets.token_hex(8)
    for attempt in count(1):
        started = time.monotonic()
        transaction = Transaction(redis)
        try:
            work(transaction)
        except Exception as error:
            # Reads on either side of another worker's commit can contradict each other.
            if is_transient(error) or _commit(redis, token, transaction.checks, []):
                raise
        else:
            if _commit(redis, token, transaction.checks, transaction.writes):
                break
        if attempt >= _FREE_ATTEMPTS:
            _take_commit_lock(redis, token, _LOCK_S + 2 * (time.monotonic() - started))


def _commit(redis: Redis, token: str, checks: list[Argument], writes: list[Argument]) -> bool:
    return bool(
        _run(redis, _COMMIT, 1, keys.COMMIT_LOCK, token, len(checks) // 3, *checks, *writes)
    )


def _run(redis: Redis, script: str, *arguments: Argument) -> Any:
    try:
        return redis.evalsha(_SHAS[script], *arguments)
    except NoScriptError:
        return redis.eval(script, *arguments)


def _take_commit_lock(redis: Redis, token: str, seconds: float) -> None:
    while not redis.set(keys.COMMIT_LOCK, token, nx=True, px=round(seconds * 1000)):
        if redis.get(keys.COMMIT_LOCK) == token.encode():
            return
        time.sleep(0.005)
