"""Records Kafka's records in Redis through the pipeline, on a worker's blocking thread."""

import logging
from datetime import UTC, datetime
from functools import partial

import msgspec

from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.records import Rejected
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest import dead_letters
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.pipeline.pipeline import Pipeline
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.cluster.serialization import unpack

_log = logging.getLogger(__name__)


class Recorder:
    """Each call lasts until it has worked. For one thread."""

    def __init__(self, redis: Redis, store: FileStore, reporter: HeartbeatReporter) -> None:
        self._redis = redis
        self._store = store
        self._reporter = reporter
        self._pipeline = Pipeline(redis, store)

    def warm_up(self, *, frames: bool) -> None:
        warm_up = partial(self._pipeline.warm_up, frames=frames)
        retry_forever(warm_up, self._reporter.set_trouble)
        self._reporter.set_problem(self._pipeline.problem)

    def catch_up(self) -> bool:
        more = retry_forever(self._pipeline.catch_up, self._reporter.set_trouble)
        self._reporter.set_problem(self._pipeline.problem)
        return more

    def record(self, values: list[bytes], waited_s: float) -> None:
        facts = retry_forever(partial(self._unpack, values), self._reporter.set_trouble)
        with self._reporter.batch(len(facts), waited_s=waited_s):
            retry_forever(partial(self._pipeline.process, facts), self._reporter.set_trouble)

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
        dead_letters.keep(self._redis, [entry])
        self._reporter.heartbeat.rejected += 1
