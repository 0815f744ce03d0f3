"""From MQTT to Kafka. A station is acked once all in-sync replicas have its message."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from functools import partial

from slabtrace.connection import connect
from slabtrace.facts import Fact
from slabtrace.plant import Plant
from slabtrace.store import FileStore
from slabtrace_stream.cluster.parcels import pack
from slabtrace_stream.cluster.sender import Sender
from slabtrace_stream.cluster.settings import Kafka, kafka_of
from slabtrace_stream.cluster.store_mark import require_plants_store
from slabtrace_stream.cluster.threads import in_thread
from slabtrace_stream.faults import persist
from slabtrace_stream.inlet import Inlet
from slabtrace_stream.lanes import IDLE_S, Lane
from slabtrace_stream.vitals import Vitals

_CHECK_S = 5
_GRACE_S = 5


def run_bridge(plant: Plant, lanes: Sequence[Lane]) -> None:
    """Runs until it is interrupted, or a lane fails. It may be killed at any point."""
    kafka, stop = kafka_of(plant), threading.Event()
    running = [in_thread(partial(_carry, plant, kafka, lane, stop)) for lane in lanes]
    try:
        while True:
            for ended in wait(running, IDLE_S, FIRST_COMPLETED).done:
                ended.result()
    finally:
        stop.set()
        wait(running, _GRACE_S)


def _carry(plant: Plant, kafka: Kafka, lane: Lane, stop: threading.Event) -> None:
    redis, store = connect(plant.servers().redis_url), FileStore(plant.store_url())
    role = f"bridge-{lane.name}"
    with Vitals(redis, role, [role]) as vitals:
        kafka = persist(partial(kafka.with_prefix, redis), vitals.set_trouble)
        persist(partial(require_plants_store, redis, store), vitals.set_trouble)
        with (
            Sender(kafka, lane.name) as sender,
            Inlet(plant, lane, vitals, partial(_send, sender, store), shared=True) as inlet,
        ):
            next_check = 0.0
            while not stop.is_set():
                if time.monotonic() >= next_check:
                    persist(sender.check, vitals.set_trouble)
                    next_check = time.monotonic() + _CHECK_S
                inlet.step(IDLE_S)


def _send(sender: Sender, store: FileStore, facts: list[Fact]) -> None:
    if facts:
        sender.send(list(pack(facts, sender.partitions(), store)))
