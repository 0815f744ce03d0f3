"""Copies the labelled stream from Redis to a Kafka topic, for retraining jobs."""

import logging
import time
from collections.abc import Callable
from functools import partial

import msgspec

from slabtrace.errors import EventsExpired
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import Redis
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.cluster.producer import SyncProducer
from slabtrace_stream.runners.cluster.serialization import KafkaRecord
from slabtrace_stream.runners.cluster.settings import Kafka
from slabtrace_stream.runners.cluster.topics import LABELLED

# A pause gathers entries, so that the copy takes little from the work on new readings.
_PAUSE_S = 0.5
_AT_ONCE = 500
_log = logging.getLogger(__name__)


class _Keyed(msgspec.Struct):
    key: str


def copy_labelled(redis: Redis, kafka: Kafka, my_turn: Callable[[], bool]) -> None:
    """Runs for ever. Each entry is sent at least once, by the one worker whose turn it is."""
    cursor = f"kafka {kafka.topic(LABELLED)}"
    with SyncProducer(kafka, LABELLED) as sender:
        retry_forever(sender.check, lambda _: None)
        copy = partial(_copy_some, redis, sender, cursor)
        while True:
            if retry_forever(lambda: my_turn() and copy(), lambda _: None) < _AT_ONCE:
                time.sleep(_PAUSE_S)


def _copy_some(redis: Redis, sender: SyncProducer, cursor: str) -> int:
    after = (redis.hget(keys.CURSORS, cursor) or streams.OLDEST.encode()).decode()
    try:
        entries = streams.read(redis, keys.LABELLED, after, count=_AT_ONCE)
    except EventsExpired as error:
        _log.error("Some labelled measurements never reached Kafka: %s", error)
        redis.hdel(keys.CURSORS, cursor)
        return 0
    if entries:
        sender.send(_kafka_record(*entry) for entry in entries)
        redis.hset(keys.CURSORS, cursor, entries[-1][0])
    return len(entries)


def _kafka_record(entry_id: str, data: bytes) -> KafkaRecord:
    key = msgspec.json.decode(data, type=_Keyed).key
    return KafkaRecord(key.encode(), data, headers=[("entry_id", entry_id.encode())])
