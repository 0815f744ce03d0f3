"""A whole plant with three stations, all its links through proxies, and what can go wrong there."""

import dataclasses
import json
import os
import queue
import shutil
import signal
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle

import msgspec
import numpy as np
import psutil
from msgspec.structs import replace

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.mqtt import topics
from slabtrace.storage import keys
from slabtrace.storage.connection import LINK_ERRORS
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.running import ANY_PORTS, pid_file, run_plant
from slabtrace_app.servers.setup.state import read_state, write_json
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.servers.supervision.jobs import jobs_for
from slabtrace_app.servers.supervision.supervisor import Child, Supervisor
from slabtrace_stream.pipeline.model_registry import activate
from slabtrace_stream.retry import retry_forever
from tests.soak.job import POISON
from tests.soak.station import LOT, Lot, Orders, photo
from tests.support.line import model_file
from tests.support.mqtt import Peer
from tests.support.plant import children
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

STATIONS = ("saw", "polisher", "yard")
VISITOR = "visitor"
RECOVERY_S = 240
_YEAR_S = 365 * 86_400
_TO_1970_S = round(86_400 - time.time())
_SKEWS_S = (_YEAR_S, 3720, _TO_1970_S, -2 * 86_400)  # lots start an hour back: 2 minutes ahead
# More messages than an agent has in flight at once.
_BACKLOG_LOTS = 12


@contextmanager
def soak_line(folder, seed, kafka=None, own_broker=None):
    """The plant is on `folder / "disk"`, and the outboxes are on `folder / "outboxes"`."""
    plant = Plant(folder / "disk" / "plant")
    plant.folder.mkdir(parents=True)
    plant.settings_file.write_text("[learning]\nautomatic = false  # the soak swaps models\n")
    with ExitStack() as stack:
        changes = ANY_PORTS | {"kafka_url": kafka and kafka.url}
        if own_broker:
            changes["mqtt_url"] = f"mqtt://{own_broker.host}:{own_broker.port}"
        servers = stack.enter_context(run_plant(plant, changes, jobs=()))
        network = read_state(plant).network
        ports = dict.fromkeys(("stations", "broker"), servers.brokers["relay"].port)
        ports["Redis"] = network.redis_port
        proxies = {name: stack.enter_context(Proxy(port)) for name, port in ports.items()}
        brokers = {
            name: replace(
                own_broker or add_station(plant, name, name).broker, port=proxies["stations"].port
            )
            for name in (*STATIONS, VISITOR)
        }
        write_json(plant.servers_file, _through(proxies, servers, network))
        orders = Orders(seed, datetime.now(UTC) - timedelta(hours=1), brokers)
        line = SoakLine(folder, plant, Client(servers.redis_url), orders, proxies, kafka)
        supervisor = stack.enter_context(Supervisor(pid_file(plant, "jobs")))
        for job in jobs_for(network):
            supervisor.start(_mortal(job.child(plant)))
        for name in STATIONS:
            command = [sys.executable, "-m", "tests.soak.station", str(folder), name]
            supervisor.start(Child(name, command, rank=3))
        supervisor.wait_until(lambda: line.client.health().ready)
        yield line


def _mortal(child):
    """Has a poison frame kill the process that scores frames."""
    if not child.name.endswith("frames"):
        return child
    command = [part.replace("slabtrace_app", "tests.soak.job") for part in child.command]
    return dataclasses.replace(child, command=[part for part in command if part != "-P"])


def _through(proxies, servers, network):
    redis_url = servers.redis_url.replace(f":{network.redis_port}/", f":{proxies['Redis'].port}/")
    port = proxies["broker"].port
    brokers = {role: replace(broker, port=port) for role, broker in servers.brokers.items()}
    return replace(servers, redis_url=redis_url, brokers=brokers)


class SoakLine:
    def __init__(self, folder, plant, client, orders, proxies, kafka):
        self.folder, self.plant, self.client, self.orders = folder, plant, client, orders
        self._proxies, self._kafka = proxies, kafka
        self._next_lot, self._swaps = Lot(), 0
        self._skews_s = {by_clock: cycle(_SKEWS_S) for by_clock in (False, True)}
        self.visits = {}  # the frames of a stock client, by ID: "stored", "rejected" or "set aside"
        self.order(0)
        self._swap_model(0)

    def order(self, lots, *, last=False):
        """Has each station send more lots."""
        self.orders.lots += [self._next_lot] * lots
        self.orders.last = last
        self._next_lot = Lot()
        write_json(self.folder / "orders.json", msgspec.to_builtins(self.orders))

    def wait_for_lots(self, lots):
        """Until the plant has as many messages as each station's first `lots` hold."""
        visits = sum(fate == "stored" for fate in self.visits.values())

        def recorded():
            with suppress(*LINK_ERRORS):
                return self.client.redis.hlen(keys.RECEIPTS) >= lots * LOT * len(STATIONS) + visits

        wait_for(recorded, "the line to recover", RECOVERY_S)

    def processes(self):
        found = children(self.plant) | children(self.plant, "jobs")
        return {name: entry.pid for name, entry in found.items() if name != "keeper"}

    def faults(self):
        """Each by its name, as a function of the seconds that it lasts."""
        found = {
            "swap the model": self._swap_model,
            "skew the stations' clocks": partial(self._skew, by_clock=True),
            "misdate a backlog": partial(self._skew, by_clock=False),
            "garble some packets": self._send_odd_packets,
            "poison a frame": self._send_poison,
        }
        for name in self.processes():
            found[f"kill {name}"] = partial(self._kill, name)
            found[f"pause {name}"] = partial(self._pause, partial(self._pid, name))
        for name, proxy in self._proxies.items():
            found[f"cut the link to {name}"] = partial(_cut, proxy)
            found[f"stall the link to {name}"] = partial(_stall, proxy)
        if self._kafka:
            found["kill Kafka"] = self._kill_kafka
            found["pause Kafka"] = partial(self._pause, lambda: self._kafka.process.pid)
        if os.path.ismount(self.folder / "disk"):
            found["fill the disk"] = self._fill_disk
            found["exhaust the stations' disk"] = self._drain_from_a_full_disk
        return found

    def _pid(self, name):
        return wait_for(lambda: self.processes().get(name), f"{name} to run")

    def _kill(self, name, _seconds):
        with suppress(ProcessLookupError):
            os.kill(self._pid(name), signal.SIGKILL)

    def _pause(self, pid, seconds):
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid())
            process.suspend()
            time.sleep(seconds)
            process.resume()

    def _kill_kafka(self, _seconds):
        self._kafka.kill()
        self._kafka.start()

    def _fill_disk(self, seconds):
        with _full(self.folder / "disk") as top_up:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                top_up()
                time.sleep(0.02)

    def _drain_from_a_full_disk(self, _seconds):
        """A long backlog must arrive while the disk is full, from a station that restarts, too."""
        self._proxies["stations"].flowing.clear()
        self.order(_BACKLOG_LOTS)
        for name in STATIONS:
            queued, lots = self.folder / f"{name}.queued", str(len(self.orders.lots))
            wait_for(lambda q=queued, n=lots: q.exists() and q.read_text() == n, "a backlog")
        with _full(self.folder / "outboxes") as top_up:
            top_up()
            self._kill(STATIONS[0], 0)
            self._proxies["stations"].flowing.set()
            self.wait_for_lots(len(self.orders.lots))

    def _send_odd_packets(self, _seconds):
        self._visit("stored", slab="\ufeffodd", note="\ufeff")
        self._visit("rejected", slab="odd", wet="\ufeff")

    def _send_poison(self, _seconds):
        self._visit("set aside", slab=f"{POISON} {len(self.visits)}")

    def _visit(self, fate, **fields):
        """Sends a frame from a stock client, again and again until an ack names it."""
        id_, image = f"visit {len(self.visits)}", photo(np.random.default_rng(len(self.visits)))
        fields |= {"id": id_, "time": datetime.now(UTC).isoformat()}

        def is_acked():
            with (
                suppress(OSError, RuntimeError, queue.Empty),
                Peer(self.orders.brokers[VISITOR], topics.ack_topic(VISITOR)) as visitor,
            ):
                visitor.publish(
                    topics.station_topic(VISITOR, "frame"), image, fields=fields, wait=False
                )
                ack = json.loads(visitor.messages.get(timeout=20).payload)
                return id_ in [*ack["stored"], *(each["id"] for each in ack["rejected"])]

        wait_for(is_acked, f"the ack of {id_}", RECOVERY_S)
        self.visits[id_] = fate
        if fate == "set aside":  # on a cluster, that comes after the ack
            listed = partial(retry_forever, self.client.rejected, lambda _trouble: None)
            wait_for(lambda: id_ in [each.id for each in listed()], "the poison frame", RECOVERY_S)

    def _swap_model(self, _seconds):
        self._swaps += 1
        store, data = FileStore(self.plant.store_url()), model_file(self._swaps % 2)
        retry_forever(partial(activate, self.client.redis, store, data), lambda _trouble: None)

    def _skew(self, _seconds, *, by_clock):
        self._next_lot = Lot(next(self._skews_s[by_clock]), by_clock)


@contextmanager
def _full(disk):
    """Gives a function that takes all the space that is free."""
    filler = disk / "filler"

    def top_up():
        if free := shutil.disk_usage(filler).free:
            with suppress(OSError):
                os.posix_fallocate(file.fileno(), filler.stat().st_size, free)

    with filler.open("wb", buffering=0) as file:
        yield top_up
    filler.unlink()


def _stall(proxy, seconds):
    proxy.flowing.clear()
    time.sleep(seconds)
    proxy.flowing.set()


def _cut(proxy, _seconds):
    """The short stall first makes sure that requests and replies are lost with the link."""
    proxy.flowing.clear()
    time.sleep(0.2)
    proxy.cut()
    proxy.flowing.set()
