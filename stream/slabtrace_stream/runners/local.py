"""The runner for one machine: a process for each lane, straight from MQTT to Redis."""

import time

from slabtrace.config.plant import Plant
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest.lanes import IDLE_S, Lane
from slabtrace_stream.ingest.mqtt_source import MqttSource
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.pipeline.pipeline import Pipeline
from slabtrace_stream.retry import retry_forever


def run_lane(plant: Plant, lane: Lane) -> None:
    """Runs until the process is stopped. It may be killed at any point, and loses nothing."""
    redis = connect(plant.servers().redis_url)
    pipeline = Pipeline(redis, FileStore(plant.store_url()))
    with (
        HeartbeatReporter(redis, lane.name, [lane.name]) as reporter,
        MqttSource(plant, lane, reporter, pipeline.process, shared=False) as source,
    ):
        retry_forever(pipeline.warm_up, reporter.set_trouble)
        next_catch_up = 0.0
        while True:
            source.step(max(0, next_catch_up - time.monotonic()) if lane.frames else IDLE_S)
            if lane.frames and time.monotonic() >= next_catch_up:
                more = retry_forever(pipeline.catch_up, reporter.set_trouble)
                next_catch_up = time.monotonic() + (0 if more else IDLE_S)
