"""A plant whose jobs a test chooses, on either runner."""

import asyncio
from collections import Counter
from contextlib import ExitStack

from aiokafka import AIOKafkaConsumer, TopicPartition

from slabtrace import Client
from slabtrace.errors import Unavailable
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.running import pid_file
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.servers.supervision.jobs import Job
from slabtrace_app.servers.supervision.supervisor import Supervisor
from slabtrace_stream.ingest.lanes import LANES
from slabtrace_stream.pipeline.model_registry import activate
from slabtrace_stream.runners.cluster.settings import kafka_of
from tests.support.plant import bare_servers, children
from tests.support.waiting import wait_for

_PART = "chosen jobs"


class Rig:
    """Mosquitto and Redis, and the jobs given to `start`, which come back when they are killed."""

    def __init__(self, folder, kafka_url=None, model=None, store_url=None, mqtt_url=None):
        self._folder, self._model = folder, model
        self._urls = {"kafka_url": kafka_url, "mqtt_url": mqtt_url}
        if store_url:
            folder.mkdir()
            (folder / "plant.toml").write_text(f'store_url = "{store_url}"')

    def __enter__(self):
        with ExitStack() as stack:
            self.plant = stack.enter_context(bare_servers(self._folder, **self._urls))
            self.client = stack.enter_context(Client(self.plant.servers().redis_url))
            self._supervisor = stack.enter_context(Supervisor(pid_file(self.plant, _PART)))
            if self._model:
                activate(self.client.redis, FileStore(self.plant.store_url()), self._model)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_error):
        self._stack.close()

    def start(self, name, *arguments):
        self._supervisor.start(Job(name, arguments).child(self.plant))

    def process(self, name):
        return wait_for(lambda: children(self.plant, _PART).get(name), f"{name} to run")

    def restart(self, name, number):
        """Returns once the signal has ended it."""
        victim = self.process(name)
        victim.send(number)
        wait_for(lambda: not victim.is_alive(), f"{name} to end")

    def station(self, name):
        """Gives its login."""
        return add_station(self.plant, name, None).broker

    def heartbeats(self, role):
        """Those of live processes: a killed one's heartbeat outlasts it by some seconds."""
        live = {str(entry.pid) for entry in children(self.plant, _PART).values()}
        try:
            found = self.client.health().processes
        except Unavailable:
            return []
        return [p for p in found if role in p.roles and p.name.rpartition(":")[2] in live]

    def wait_for_roles(self, *roles):
        """Until each role has as many healthy processes as it is named."""

        def all_there():
            wanted = Counter(roles).items()
            return all(sum(p.healthy for p in self.heartbeats(role)) >= n for role, n in wanted)

        self._supervisor.wait_until(all_there)

    def is_drained(self):
        """Whether the workers have committed all that Kafka holds."""
        kafka = kafka_of(self.plant).with_prefix(self.client.redis)
        return all(asyncio.run(_is_drained(kafka, kafka.topic(lane))) for lane in LANES)


async def _is_drained(kafka, topic):
    options = kafka.client_options() | {"group_id": topic, "enable_auto_commit": False}
    async with AIOKafkaConsumer(**options) as consumer:
        if topic not in await consumer.topics():
            return True
        partitions = [TopicPartition(topic, n) for n in range(kafka.partitions)]
        ends = await consumer.end_offsets(partitions)
        return ends == {partition: await consumer.committed(partition) or 0 for partition in ends}
