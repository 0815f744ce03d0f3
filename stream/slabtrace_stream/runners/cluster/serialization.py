"""Facts as Kafka records.

Faust and Kafka spend far more on a record than the pipeline does on a reading. So the facts of one
batch that are bound for one partition share a record, under the key of the first.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
from aiokafka.partitioner import murmur2

from slabtrace.errors import NewerFormat
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore

# 2 added kinds of message, on which a worker of format 1 must wait instead of setting them aside.
FORMAT_VERSION = 2

# Well under the megabyte that Kafka and Faust allow by default.
MAX_BYTES = 256_000


class KafkaRecord(NamedTuple):
    key: bytes
    value: bytes
    partition: int | None = None
    headers: Sequence[tuple[str, bytes]] = ()


class _RecordEnvelope(msgspec.Struct, omit_defaults=True):
    """A fact that is too large for a record is in the file store, under the name `stored`."""

    version: int
    facts: msgspec.Raw = msgspec.Raw()
    stored: str | None = None


_ENVELOPE = msgspec.msgpack.Decoder(_RecordEnvelope)
_FACTS = msgspec.msgpack.Decoder(list[Fact])


def key_of(fact: Fact) -> str:
    """The slab, container, order or location that it is about, else (a retraction) the station."""
    for field in ("slab", "container", "order", "location"):
        if subject := getattr(fact.message, field, None):
            return str(subject)
    return fact.station


@lru_cache(maxsize=4096)
def partition_of(key: str, partitions: int) -> int:
    """As Kafka's own clients choose it."""
    return int(murmur2(key.encode()) & 0x7FFFFFFF) % partitions


def pack(facts: Sequence[Fact], partitions: int, store: FileStore) -> Iterator[KafkaRecord]:
    groups: dict[int, list[Fact]] = defaultdict(list)
    for fact in facts:
        groups[partition_of(key_of(fact), partitions)].append(fact)
    for partition, group in groups.items():
        yield from _pack(group, partition, store)


def _pack(facts: list[Fact], partition: int, store: FileStore) -> Iterator[KafkaRecord]:
    data = msgspec.msgpack.encode(facts)
    if len(data) > MAX_BYTES and len(facts) > 1:
        yield from _pack(facts[: len(facts) // 2], partition, store)
        yield from _pack(facts[len(facts) // 2 :], partition, store)
        return
    if len(data) > MAX_BYTES:
        envelope = _RecordEnvelope(FORMAT_VERSION, stored=store.put(data))
    else:
        envelope = _RecordEnvelope(FORMAT_VERSION, msgspec.Raw(data))
    yield KafkaRecord(key_of(facts[0]).encode(), msgspec.msgpack.encode(envelope), partition)


def unpack(value: bytes, store: FileStore) -> list[Fact]:
    envelope = _ENVELOPE.decode(value)
    if envelope.version > FORMAT_VERSION:
        raise NewerFormat(f"a bridge wrote format {envelope.version}: upgrade this worker")
    return _FACTS.decode(store.get(envelope.stored) if envelope.stored else envelope.facts)
