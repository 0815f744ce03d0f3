"""All-or-nothing changes to Redis that are safe under racing workers.

A transaction notes each hash field that it reads and queues its writes. One script then checks
that none of those fields has changed, and makes the writes. If one has, the work is done again.
"""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from slabtrace import keys
from slabtrace.connection import Redis
from slabtrace.dossiers import Packer

T = TypeVar("T")
K = TypeVar("K", str, bytes)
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
_FREE_ATTEMPTS = 2
_TURN_S = 2.0


class Transaction:
    def __init__(self, redis: Redis) -> None:
        self.redis = redis
        self.checks: list[Argument] = []
        self.writes: list[Argument] = []

    def read(self, key: str, fields: list[K]) -> list[bytes | None]:
        """The fields of a hash. The commit fails if any has changed by then."""
        values: list[bytes | None] = self.redis.hmget(key, fields)
        for field, value in zip(fields, values, strict=True):
            seen = "" if value is None else hashlib.sha1(value, usedforsecurity=False).hexdigest()
            self.checks += key, field, seen
        return values

    def write(self, *command: Argument) -> None:
        self.writes.append(len(command))
        self.writes += command


class Table(Generic[K, T]):
    """One hash's values as structs, each read once in a transaction."""

    def __init__(
        self, transaction: Transaction, key: str, packer: Packer[T], blank: Callable[[K], T]
    ) -> None:
        self._transaction = transaction
        self._key = key
        self._packer = packer
        self._blank: Callable[[K], T] = blank
        self._stored: dict[K, bytes | None] = {}
        self._values: dict[K, T] = {}
        self._edited: dict[K, T] = {}

    def load(self, names: Iterable[K]) -> None:
        """Reads many in one round trip."""
        missing = list({name for name in names if name not in self._values})
        if missing:
            for name, data in zip(missing, self._transaction.read(self._key, missing), strict=True):
                self._stored[name] = data
                self._values[name] = self.as_stored(name)

    def __getitem__(self, name: K) -> T:
        if name not in self._values:
            self.load([name])
        return self._values[name]

    def as_stored(self, name: K) -> T:
        """A loaded value without this transaction's edits."""
        data = self._stored[name]
        return self._blank(name) if data is None else self._packer.unpack(data)

    def edit(self, name: K) -> T:
        """The value, which `save` will write."""
        value = self._edited[name] = self[name]
        return value

    def edited(self) -> list[K]:
        return list(self._edited)

    def save(self) -> None:
        for name, value in self._edited.items():
            if (data := self._packer.pack(value)) != self._stored[name]:
                self._transaction.write("HSET", self._key, name, data)


def transact(redis: Redis, work: Callable[[Transaction], T]) -> T:
    """Runs `work` until its writes go through.

    A worker that keeps losing takes a turn, during which no other commits, so that a correction
    to a whole block is not starved by single readings. The turn expires, and safety never rests
    on it: the checks are made all the same.
    """
    commit = redis.register_script(_COMMIT)
    token = uuid.uuid4().hex
    attempt = 0
    while True:
        started = time.monotonic()
        transaction = Transaction(redis)
        result = work(transaction)
        checks, writes = transaction.checks, transaction.writes
        if commit([keys.TURN], [token, len(checks) // 3, *checks, *writes]):
            return result
        attempt += 1
        if attempt >= _FREE_ATTEMPTS:
            _take_turn(redis, token, _TURN_S + 2 * (time.monotonic() - started))


def _take_turn(redis: Redis, token: str, seconds: float) -> None:
    while not redis.set(keys.TURN, token, nx=True, px=round(seconds * 1000)):
        if redis.get(keys.TURN) == token.encode():
            return
        time.sleep(0.005)
