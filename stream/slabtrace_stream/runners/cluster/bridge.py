"""From MQTT to Kafka. A station is acked once all in-sync replicas have its message."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial

from slabtrace.config.plant import Plant
from slabtrace.storage.connection import connect
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest.lanes import IDLE_S, Lane
from slabtrace_stream.ingest.mqtt_source import MqttSource
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.cluster.executor import in_thread
from slabtrace_stream.runners.cluster.producer import SyncProducer
from slabtrace_stream.runners.cluster.serialization import pack
from slabtrace_stream.runners.cluster.settings import Kafka, kafka_of
from slabtrace_stream.runners.cluster.store_check import require_plants_store

_CHECK_S = 5
_GRACE_S = 5


def run_bridge(plant: Plant, lanes: Sequence[Lane]) -> None:
    """Runs until it is interrupted, or a lane fails. It may be killed at any point."""
    kafka, stop = kafka_of(plant), threading.Event()
    running = [in_thread(partial(_run_lane, plant, kafka, lane, stop)) for lane in lanes]
    try:
        while True:
            for ended in wait(running, IDLE_S, FIRST_COMPLETED).done:
                ended.result()
    finally:
        stop.set()
        wait(running, _GRACE_S)


def _run_lane(plant: Plant, kafka: Kafka, lane: Lane, stop: threading.Event) -> None:
    redis, store = connect(plant.servers().redis_url), FileStore(plant.store_url())
    role = f"bridge-{lane.name}"
    with HeartbeatReporter(redis, role, [role]) as reporter:
        kafka = retry_forever(partial(kafka.with_prefix, redis), reporter.set_trouble)
        retry_forever(partial(require_plants_store, redis, store), reporter.set_trouble)
        with (
            SyncProducer(kafka, lane.name) as producer,
            MqttSource(
                plant, lane, reporter, partial(_send, producer, store), shared=True
            ) as source,
        ):
            next_check = 0.0
            while not stop.is_set():
                if time.monotonic() >= next_check:
                    retry_forever(producer.check, reporter.set_trouble)
                    next_check = time.monotonic() + _CHECK_S
                source.step(IDLE_S)


def _send(producer: SyncProducer, store: FileStore, facts: list[Fact]) -> None:
    if facts:
        producer.send(list(pack(facts, producer.partitions(), store)))
