"""The runner for one machine: a process for each lane, straight from MQTT to Redis."""

import time

from slabtrace.connection import connect
from slabtrace.plant import Plant
from slabtrace.store import FileStore
from slabtrace_stream.faults import persist
from slabtrace_stream.inlet import Inlet
from slabtrace_stream.lanes import IDLE_S, Lane
from slabtrace_stream.pipeline import Pipeline
from slabtrace_stream.vitals import Vitals


def run_lane(plant: Plant, lane: Lane) -> None:
    """Runs until the process is stopped. It may be killed at any point, and loses nothing."""
    redis = connect(plant.servers().redis_url)
    pipeline = Pipeline(redis, FileStore(plant.store_url()))
    with (
        Vitals(redis, lane.name, [lane.name]) as vitals,
        Inlet(plant, lane, vitals, pipeline.process, shared=False) as inlet,
    ):
        persist(pipeline.warm_up, vitals.set_trouble)
        next_catch_up = 0.0
        while True:
            inlet.step(max(0, next_catch_up - time.monotonic()) if lane.frames else IDLE_S)
            if lane.frames and time.monotonic() >= next_catch_up:
                more = persist(pipeline.catch_up, vitals.set_trouble)
                next_catch_up = time.monotonic() + (0 if more else IDLE_S)
