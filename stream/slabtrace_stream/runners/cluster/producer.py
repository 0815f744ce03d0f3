"""Writes to one Kafka topic from a plain thread, and waits until all in-sync replicas have it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Self, TypeVar

from aiokafka import AIOKafkaProducer

from slabtrace_stream.runners.cluster.serialization import MAX_BYTES, KafkaRecord
from slabtrace_stream.runners.cluster.settings import Kafka
from slabtrace_stream.runners.cluster.topics import ensure_topic, unavailable_on_error

T = TypeVar("T")

_TIMEOUT_S = 20


class SyncProducer:
    """Each call may raise Unavailable, and the next one then connects afresh."""

    def __init__(self, kafka: Kafka, name: str) -> None:
        self._kafka = kafka
        self._name = name
        self._topic = kafka.topic(name)
        self._loop = asyncio.new_event_loop()
        self._producer: AIOKafkaProducer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop_producer()
        self._loop.close()

    def partitions(self) -> int:
        known = self._producer and self._producer.client.cluster.partitions_for_topic(self._topic)
        return len(known or self._call(lambda producer: producer.partitions_for(self._topic)))

    def check(self) -> None:
        """Asks Kafka something, so that an idle bridge notices an outage too."""

        async def ask(producer: AIOKafkaProducer) -> None:
            if not await producer.client.force_metadata_update():
                raise TimeoutError

        self._call(ask)

    def send(self, records: Iterable[KafkaRecord]) -> None:
        """After a failure some may have arrived, and sending them again does no harm."""

        async def send_all(producer: AIOKafkaProducer) -> None:
            deliveries = [
                await producer.send(self._topic, value, key, partition, headers=list(headers))
                for key, value, partition, headers in records
            ]
            await asyncio.gather(*deliveries)

        self._call(send_all)

    def _call(self, work: Callable[[AIOKafkaProducer], Awaitable[T]]) -> T:
        if self._producer is None:
            ensure_topic(self._kafka, self._name)
        try:
            with unavailable_on_error(self._kafka):
                return self._loop.run_until_complete(self._connected(work))
        except Exception:
            self._drop_producer()
            raise

    async def _connected(self, work: Callable[[AIOKafkaProducer], Awaitable[T]]) -> T:
        async with asyncio.timeout(_TIMEOUT_S):
            if self._producer is None:
                self._producer = AIOKafkaProducer(
                    acks="all", max_batch_size=2 * MAX_BYTES, **self._kafka.client_options()
                )
                await self._producer.start()
            return await work(self._producer)

    def _drop_producer(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            self._loop.run_until_complete(_abandon(producer))


async def _abandon(producer: AIOKafkaProducer) -> None:
    """Its `stop` would go on trying to send what it holds."""
    await asyncio.wait([asyncio.ensure_future(producer.stop())], timeout=1)
    leftovers = asyncio.all_tasks() - {asyncio.current_task()}
    for task in leftovers:
        task.cancel()
    await asyncio.gather(*leftovers, return_exceptions=True)
    await producer.client.close()
