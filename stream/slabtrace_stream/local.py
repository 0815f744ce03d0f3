"""The runner for one machine: a process for each lane, straight from MQTT to Redis."""

import time
from dataclasses import dataclass
from functools import partial

from slabtrace import topics
from slabtrace.connection import connect
from slabtrace.messages import Ack, Frame
from slabtrace.plant import Plant
from slabtrace.store import FileStore
from slabtrace_stream.faults import persist
from slabtrace_stream.intake import Delivery, Intake
from slabtrace_stream.pipeline import Pipeline
from slabtrace_stream.subscriber import Subscriber
from slabtrace_stream.vitals import Vitals

_IDLE_S = 0.25


@dataclass(frozen=True)
class Lane:
    """Frames have a lane to themselves, so that they never hold up spectra or moves."""

    name: str
    frames: bool
    batch: int

    def takes(self, kind: str) -> bool:
        return (kind == Frame.kind) == self.frames


LANES = {lane.name: lane for lane in (Lane("readings", False, 500), Lane("frames", True, 4))}


def run_lane(plant: Plant, lane: Lane) -> None:
    """Runs until the process is stopped. It may be killed at any point, and loses nothing."""
    servers = plant.servers()
    redis, store = connect(servers.redis_url), FileStore(plant.store_url())
    intake, pipeline = Intake(redis, store, plant.stages), Pipeline(redis, store)
    subscriber = Subscriber(
        servers.brokers[lane.name],
        f"slabtrace-{lane.name}",
        topics.station_topic("+", Frame.kind if lane.frames else "+"),
        wanted=lane.takes,
        window=2 * lane.batch,
    )
    with subscriber, Vitals(redis, lane.name, [lane.name]) as vitals:
        persist(pipeline.warm_up, vitals.set_trouble)
        next_catch_up = 0.0
        while True:
            wait_s = max(0, next_catch_up - time.monotonic()) if lane.frames else _IDLE_S
            deliveries = subscriber.take(lane.batch, wait_s)
            vitals.set_connected(subscriber.subscribed)
            with vitals.batch(len(deliveries), {delivery.station for delivery in deliveries}):
                acks = persist(partial(_handle, intake, pipeline, deliveries), vitals.set_trouble)
            subscriber.finish(acks)
            if lane.frames and time.monotonic() >= next_catch_up:
                more = persist(pipeline.catch_up, vitals.set_trouble)
                next_catch_up = time.monotonic() + (0 if more else _IDLE_S)


def _handle(intake: Intake, pipeline: Pipeline, deliveries: list[Delivery]) -> dict[str, Ack]:
    if not deliveries:
        return {}
    facts, acks = intake.admit(deliveries)
    pipeline.process(facts)
    return acks
