"""The plant's past imports. Each numbers its messages, so that all of them can be retracted."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from slabtrace.errors import BadInput, NotFound
from slabtrace.messages import Retract, stamp
from slabtrace.movements import IMPORT_PREFIX
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace_app.servers.setup.state import OFFICE

T = TypeVar("T")


class PastImport(Struct, kw_only=True):
    """`messages` is a counter in a field of its own, since photos add to it as they arrive."""

    id: str = field(default_factory=lambda: secrets.token_hex(4))
    file: str
    by: str
    rows: int
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    taken_back: bool = False
    messages: int = 0


def is_imported(fact: Fact) -> bool:
    return fact.station == OFFICE and fact.message.id.startswith(IMPORT_PREFIX)


class ImportHistory:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def save(self, entry: PastImport) -> None:
        self._redis.hset(keys.IMPORTS, entry.id, msgspec.json.encode(entry))

    def get(self, id: str) -> PastImport:
        data, count = self._redis.hmget(keys.IMPORTS, [id, _counter(id)])
        if data is None or not id.isalnum():
            raise NotFound(f"no import has the ID {id!r}: see `slabtrace imports list`")
        return _decoded(data, count)

    def all(self) -> list[PastImport]:
        """Those that sent anything, newest first."""
        fields = {name.decode(): data for name, data in self._redis.hgetall(keys.IMPORTS).items()}
        entries = [
            _decoded(fields[id], fields[_counter(id)]) for id in fields if _counter(id) in fields
        ]
        return sorted(entries, key=lambda entry: entry.time, reverse=True)

    def allocate_ids(self, id: str, count: int) -> list[str]:
        """Message IDs, which are counted before they are sent so that a crash hides none."""
        self._require_standing(self.get(id))
        end = self._redis.hincrby(keys.IMPORTS, _counter(id), count)
        return [_message_id(id, number) for number in range(end - count, end)]

    def take_back(self, id: str, by: str, send: Callable[[list[Retract]], T]) -> T:
        """Has `send` deliver a retraction of each message, the latest first."""
        entry = self.get(id)
        self._require_standing(entry)
        ids = (_message_id(id, number) for number in reversed(range(entry.messages)))
        result = send([Retract(**stamp(), station=OFFICE, message=each, by=by) for each in ids])
        entry.taken_back = True
        self.save(entry)
        return result

    @staticmethod
    def _require_standing(entry: PastImport) -> None:
        if entry.taken_back:
            raise BadInput(f"the import {entry.id} has been taken back already")


def _counter(id: str) -> str:
    return f"{id} messages"


def _message_id(id: str, number: int) -> str:
    """Padded, since messages of one time are ordered by their IDs."""
    return f"{IMPORT_PREFIX}{id}-{number:07}"


def _decoded(data: bytes, count: bytes | None) -> PastImport:
    entry = msgspec.json.decode(data, type=PastImport)
    entry.messages = int(count or 0)
    return entry
