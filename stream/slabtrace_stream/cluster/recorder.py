"""A worker's blocking half: from Kafka records to Redis, through the one pipeline."""

import logging
from datetime import UTC, datetime
from functools import partial

import msgspec

from slabtrace.connection import Redis
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.facts import Fact
from slabtrace.records import Rejected
from slabtrace.store import FileStore
from slabtrace_stream import rejects
from slabtrace_stream.cluster.parcels import unpack
from slabtrace_stream.faults import persist
from slabtrace_stream.pipeline import Pipeline
from slabtrace_stream.vitals import Vitals

_log = logging.getLogger(__name__)


class Recorder:
    """Each call lasts until it has worked. For one thread."""

    def __init__(self, redis: Redis, store: FileStore, vitals: Vitals) -> None:
        self._redis = redis
        self._store = store
        self._vitals = vitals
        self._pipeline = Pipeline(redis, store)

    def warm_up(self) -> None:
        persist(self._pipeline.warm_up, self._vitals.set_trouble)

    def catch_up(self) -> bool:
        return persist(self._pipeline.catch_up, self._vitals.set_trouble)

    def record(self, values: list[bytes], waited_s: float) -> None:
        facts = persist(partial(self._unpack, values), self._vitals.set_trouble)
        with self._vitals.batch(len(facts), waited_s=waited_s):
            persist(partial(self._pipeline.process, facts), self._vitals.set_trouble)

    def _unpack(self, values: list[bytes]) -> list[Fact]:
        facts = []
        for value in values:
            try:
                facts += unpack(value, self._store)
            except Unavailable:
                raise
            except (msgspec.DecodeError, SlabtraceError, ValueError, RecursionError) as error:
                self._set_aside(value, error)
        return facts

    def _set_aside(self, value: bytes, error: Exception) -> None:
        entry = Rejected(
            station="",
            kind="kafka",
            id=None,
            sha256=self._store.put(value),
            reason=f"a record in Kafka could not be read: {error}",
            arrived=datetime.now(UTC),
        )
        _log.error("Set aside, as %s", entry.reason)
        rejects.keep(self._redis, [entry])
        self._vitals.pulse.rejected += 1
