"""Faust agents over the one pipeline. An offset is committed only after Redis has the result."""

import asyncio
import logging
import signal
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from faust.types import Message

from slabtrace.config.plant import Plant
from slabtrace.errors import Unavailable
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest.lanes import IDLE_S, Lane
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.cluster.executor import DaemonExecutor, in_thread
from slabtrace_stream.runners.cluster.faust_app import faust_app
from slabtrace_stream.runners.cluster.labelled import copy_labelled
from slabtrace_stream.runners.cluster.lag import watch_lag
from slabtrace_stream.runners.cluster.offsets import Offsets
from slabtrace_stream.runners.cluster.recorder import Recorder
from slabtrace_stream.runners.cluster.settings import Kafka, kafka_of
from slabtrace_stream.runners.cluster.store_check import require_plants_store
from slabtrace_stream.runners.cluster.topics import ensure_topic, unavailable_on_error

T = TypeVar("T")

_BATCH_BYTES = 400_000
_GRACE_S = 8
_log = logging.getLogger(__name__)


def run_worker(plant: Plant, lanes: Sequence[Lane]) -> None:
    """Runs until SIGINT or SIGTERM. Anything unexpected ends it, with nothing more committed.

    It may leave threads running, so its caller must then end the process.
    """
    kafka = kafka_of(plant)
    with ExitStack() as stack:
        workers = [LaneWorker(plant, kafka, lane) for lane in lanes]
        for worker in workers:
            stack.enter_context(worker.reporter)
        # Not asyncio.run, which would wait for Faust's tasks even while Kafka is away.
        asyncio.new_event_loop().run_until_complete(_run(workers))


async def _run(workers: Sequence["LaneWorker"]) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    tasks = [asyncio.create_task(job) for job in (stop.wait(), *(w.run() for w in workers))]
    ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    await asyncio.wait([asyncio.create_task(w.leave()) for w in workers], timeout=_GRACE_S)
    ended.pop().result()


class LaneWorker:
    def __init__(self, plant: Plant, kafka: Kafka, lane: Lane) -> None:
        role = f"worker-{lane.name}"
        self._plant, self._kafka, self._lane = plant, kafka, lane
        self._redis = connect(plant.servers().redis_url)
        self.reporter = HeartbeatReporter(self._redis, role, [role])
        self._store = FileStore(plant.store_url())
        self._recorder = Recorder(self._redis, self._store, self.reporter)
        self._executor = DaemonExecutor()
        self._app: Any = None

    async def run(self) -> None:
        """Ends only by failing."""
        await self._off_loop(self._prepare)
        app = self._app = faust_app(self._kafka, self._lane, self._plant.cache_folder / "faust")
        failure = asyncio.get_running_loop().create_future()
        topic = self._kafka.topic(self._lane.name)

        async def record(stream: Any) -> None:
            try:
                async for batch in self._batches(stream):
                    await self._record(batch)
            except Exception as error:
                # Faust would start the agent again, at the record after the one that failed.
                failure.set_exception(error)
                await asyncio.Event().wait()

        app.agent(app.topic(topic, value_serializer="raw", acks=False), name=topic)(record)
        await asyncio.gather(
            failure,
            self._run_faust(),
            watch_lag(self._kafka, topic, self._offsets, self.reporter),
            self._catch_up() if self._lane.frames else self._copy_labelled(),
        )

    async def leave(self) -> None:
        """Commits, and hands its partitions over at once."""
        if self._app is not None:
            await self._app.stop()

    async def _record(self, batch: list[Message]) -> None:
        waited_s = max(0, time.time() - min(message.timestamp for message in batch))
        values = [message.value or b"" for message in batch]
        await self._off_loop(partial(self._recorder.record, values, waited_s))
        self._offsets.note_recorded(batch)

    async def _batches(self, stream: Any) -> AsyncIterator[list[Message]]:
        """All that is waiting. Unlike `take`, it never waits for more."""
        batch, size = [], 0
        async for event in stream.events():
            self._offsets.note_taken(event.message)
            batch.append(event.message)
            size += len(event.message.value or b"")
            if stream.channel.empty() or size >= _BATCH_BYTES or len(batch) >= self._lane.batch:
                yield batch
                batch, size = [], 0

    @property
    def _offsets(self) -> Offsets:
        offsets: Offsets = self._app.consumer.offsets
        return offsets

    def _off_loop(self, job: Callable[[], T]) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self._executor.submit(job))

    def _prepare(self) -> None:
        on_trouble = self.reporter.set_trouble
        self._kafka = retry_forever(partial(self._kafka.with_prefix, self._redis), on_trouble)
        retry_forever(partial(require_plants_store, self._redis, self._store), on_trouble)
        retry_forever(partial(ensure_topic, self._kafka, self._lane.name), on_trouble)
        self._recorder.warm_up(frames=self._lane.frames)
        _log.info("Working on the Kafka topic %s", self._kafka.topic(self._lane.name))

    async def _run_faust(self) -> None:
        with unavailable_on_error(self._kafka):
            await self._app.start()
            await self._app.wait_until_stopped()
        raise Unavailable(f"Faust has stopped: {self._app.crash_reason}")

    async def _catch_up(self) -> None:
        while True:
            await asyncio.sleep(0 if await self._off_loop(self._recorder.catch_up) else IDLE_S)

    async def _copy_labelled(self) -> None:
        def has_first_partition() -> bool:
            return any(tp.partition == 0 for tp in list(self._offsets.recorded))

        copy = partial(copy_labelled, self._redis, self._kafka, has_first_partition)
        await asyncio.wrap_future(in_thread(copy))
