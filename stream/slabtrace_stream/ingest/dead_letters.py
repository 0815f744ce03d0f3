"""The dead letter queue: messages that are set aside, with their reasons and their payloads."""

import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import msgspec

from slabtrace.records import Rejected
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore


def _name(entry: Rejected) -> bytes:
    """The same for a repeat, so that it counts once."""
    return msgspec.json.encode([entry.station, entry.kind, entry.id, entry.sha256])


def keep(redis: Redis, entries: Sequence[Rejected]) -> None:
    """Their payloads must be in the file store already."""
    with redis.pipeline() as pipe:
        for entry in entries:
            pipe.hsetnx(keys.REJECTED, _name(entry), msgspec.json.encode(entry))
            for index in (keys.REJECTED_ORDER, keys.rejected_from(entry.station)):
                pipe.zadd(index, {_name(entry): entry.arrived.timestamp()}, nx=True)
        pipe.execute()


def index_by_station(redis: Redis) -> None:
    """Indexes the entries of a release that had no index for each station. It may be repeated."""
    for oldest in redis.zrange(keys.REJECTED_ORDER, 0, 0):
        if redis.zscore(keys.rejected_from(_station_of(oldest)), oldest) is None:
            with redis.pipeline() as pipe:
                for name, arrived in redis.zscan_iter(keys.REJECTED_ORDER, count=1000):
                    pipe.zadd(keys.rejected_from(_station_of(name)), {name: arrived})
                pipe.execute()


def _station_of(name: bytes) -> str:
    return str(msgspec.json.decode(name)[0])


def set_aside(redis: Redis, store: FileStore, fact: Fact, error: Exception) -> None:
    """Keeps a sound message that crashes processing, for `slabtrace replay`."""
    entry = Rejected(
        station=fact.station,
        kind=fact.message.kind,
        id=fact.message.id,
        sha256=store.put(msgspec.msgpack.encode(fact)),
        reason=f"processing it crashed again and again: {type(error).__name__}: {error}",
        arrived=datetime.now(UTC),
        replay=True,
    )
    keep(redis, [entry])


def awaiting_replay(redis: Redis, store: FileStore) -> Iterator[tuple[Rejected, Fact]]:
    """In random order, so that one that still ends its process does not always block the rest."""
    stored = (data for _, data in redis.hscan_iter(keys.REJECTED))
    entries = [e for data in stored if (e := msgspec.json.decode(data, type=Rejected)).replay]
    random.shuffle(entries)
    for entry in entries:
        yield entry, msgspec.msgpack.decode(store.get(entry.sha256), type=Fact)


def forget(redis: Redis, entry: Rejected) -> None:
    with redis.pipeline() as pipe:
        pipe.hdel(keys.REJECTED, _name(entry)).zrem(keys.REJECTED_ORDER, _name(entry))
        pipe.zrem(keys.rejected_from(entry.station), _name(entry)).execute()
