"""Runs a plant: Redis and Mosquitto, then the jobs."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from slabtrace.client import Client
from slabtrace.config.plant import Plant
from slabtrace.config.settings import Servers
from slabtrace.errors import BadInput, Unavailable
from slabtrace.health import takes_messages
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis, is_upgraded, unavailable_on_error
from slabtrace_app.servers.embedded import mosquitto, redis_server
from slabtrace_app.servers.given_model import checked_model
from slabtrace_app.servers.setup import existing, folder
from slabtrace_app.servers.setup.network import is_listening, local_host, require_free
from slabtrace_app.servers.setup.state import read_state, run_folder, sole_use
from slabtrace_app.servers.supervision.jobs import DASHBOARD, Job, jobs_for
from slabtrace_app.servers.supervision.supervisor import Supervisor

ANY_PORTS = {"mqtt_port": 0, "redis_port": 0, "http_port": 0}


def pid_file(plant: Plant, part: str = "server") -> Path:
    return run_folder(plant) / f"{part}.json"


@contextmanager
def run_plant(
    plant: Plant,
    changes: folder.Changes,
    *,
    model_file: Path | None = None,
    jobs: Sequence[Job] | None = None,
) -> Iterator[Servers]:
    """Enters once the plant takes messages, and stops all of it on the way out.

    `changes` sets fields of `Network`, which the plant remembers. `jobs` replaces the usual ones.
    """
    with ExitStack() as stack:
        make_model_live = model_file and stack.enter_context(checked_model(plant, model_file))
        folder.make_folder(plant)
        for part in ("server", "mosquitto", "redis"):
            stack.enter_context(sole_use(plant, part))
        supervisor = stack.enter_context(Supervisor(pid_file(plant)))
        network = folder.plan_network(plant, changes)
        for server, (host, port) in network.listeners().items():
            require_free(server, host, port)
        existing.check_servers(network)
        servers = folder.write_folder(plant, network)

        if not network.redis_url:
            supervisor.start(redis_server.child(plant))
        broker_started = time.time()
        if not network.mqtt_url:
            supervisor.start(mosquitto.child(plant, network))
            supervisor.wait_until(lambda: mosquitto.is_ready(network))
        supervisor.wait_until(lambda: redis_server.is_ready(servers.redis_url))
        client = stack.enter_context(Client(servers.redis_url))
        with unavailable_on_error():
            # The last run's heartbeats would make the plant look ready before it is.
            client.redis.delete(keys.PROCESSES, keys.BROKER_STARTED)
            if not network.mqtt_url:
                client.redis.set(keys.BROKER_STARTED, broker_started)
            _migrate(client.redis)
        if make_model_live:
            make_model_live()

        jobs = jobs_for(network) if jobs is None else jobs
        for job in jobs:
            supervisor.start(job.child(plant))
            if job == DASHBOARD:  # so that a plant that says it is ready also has its pages
                supervisor.wait_until(
                    lambda: is_listening(local_host(network.listen), network.http_port)
                )
        supervisor.wait_until(lambda: not jobs or _lanes_are_subscribed(client))
        if jobs and not network.mqtt_url:
            # Saves the lanes' subscriptions, so that it queues for them even after a crash.
            supervisor.send("mosquitto", signal.SIGUSR1)
        yield servers


def _migrate(redis: Redis) -> None:
    if not is_upgraded(*redis.hmget(keys.PLANT, ["format", "upgrade"])):
        from slabtrace_stream.ledger import migrate  # loads numpy

        migrate(redis)


def _lanes_are_subscribed(client: Client) -> bool:
    try:
        return takes_messages(client.health().processes)
    except Unavailable:
        return False


@contextmanager
def run_server(plant: Plant, name: str) -> Iterator[None]:
    """Runs "mosquitto" or "redis" alone, in a folder that `initialise` has set up."""
    network = read_state(plant).network
    server = {"mosquitto": "mqtt", "redis": "redis"}[name]
    if server not in network.listeners():
        raise BadInput(f"this plant runs no {name}: it was given the URL of an existing server")
    with sole_use(plant, name), Supervisor(pid_file(plant, name)) as supervisor:
        require_free(server, *network.listeners()[server])
        child = redis_server.child(plant) if name == "redis" else mosquitto.child(plant, network)
        supervisor.start(replace(child, log_file=None))
        yield
