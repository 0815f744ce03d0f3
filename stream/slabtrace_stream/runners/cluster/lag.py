"""Asks Kafka how far behind a worker is, on a link of its own. Faust is silent about an outage."""

import asyncio
import logging

from aiokafka import AIOKafkaConsumer, TopicPartition

from slabtrace.errors import Unavailable
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.runners.cluster.offsets import Offsets
from slabtrace_stream.runners.cluster.settings import Kafka
from slabtrace_stream.runners.cluster.topics import unavailable_on_error

_EVERY_S = 1
_PATIENCE_S = 5
_log = logging.getLogger(__name__)


async def watch_lag(
    kafka: Kafka, topic: str, offsets: Offsets, reporter: HeartbeatReporter
) -> None:
    while not offsets.joined:
        await asyncio.sleep(0.05)
    while True:
        try:
            with unavailable_on_error(kafka):
                await _follow(AIOKafkaConsumer(**kafka.client_options()), topic, offsets, reporter)
        except Unavailable as error:
            if reporter.heartbeat.connected:
                _log.warning("This worker waits: %s", error)
            reporter.set_connected(False)
        await asyncio.sleep(_EVERY_S)


async def _follow(
    probe: AIOKafkaConsumer, topic: str, offsets: Offsets, reporter: HeartbeatReporter
) -> None:
    try:
        await probe.start()
        while True:
            async with asyncio.timeout(_PATIENCE_S):
                ends = await probe.end_offsets(list({TopicPartition(topic, 0), *offsets.recorded}))
            behind = (ends.get(tp, 0) - offset for tp, offset in offsets.recorded.items())
            reporter.heartbeat.behind = sum(max(0, records) for records in behind)
            reporter.set_connected(True)
            await asyncio.sleep(_EVERY_S)
    finally:
        await probe.stop()
