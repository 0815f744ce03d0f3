"""The runner for one machine: a process for each lane, straight from MQTT to Redis."""

from functools import partial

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
        retry_forever(partial(pipeline.warm_up, frames=lane.frames), reporter.set_trouble)
        more = False
        while True:
            reporter.set_problem(pipeline.problem)
            source.step(0 if more else IDLE_S)
            if lane.frames:
                more = retry_forever(pipeline.catch_up, reporter.set_trouble)
