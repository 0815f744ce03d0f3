"""A whole plant with three stations, all its links through proxies, and what can go wrong there."""

import os
import shutil
import signal
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec
import psutil
from msgspec.structs import replace

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.running import ANY_PORTS, pid_file, run_plant
from slabtrace_app.servers.setup.state import read_state, write_json
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.servers.supervision.jobs import jobs_for
from slabtrace_app.servers.supervision.supervisor import Child, Supervisor
from slabtrace_stream.pipeline.model_registry import activate
from slabtrace_stream.retry import retry_forever
from tests.soak.station import Orders
from tests.support.line import model_file
from tests.support.plant import children
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

STATIONS = ("saw", "polisher", "yard")
_DAY_S = 86_400


@contextmanager
def soak_line(folder, seed, kafka=None):
    """The plant and the outboxes are on `folder / "disk"`."""
    plant = Plant(folder / "disk" / "plant")
    plant.folder.mkdir(parents=True)
    plant.settings_file.write_text("[learning]\nautomatic = false  # the soak swaps models\n")
    with ExitStack() as stack:
        changes = ANY_PORTS | {"kafka_url": kafka and kafka.url}
        servers = stack.enter_context(run_plant(plant, changes, jobs=()))
        network = read_state(plant).network
        ports = {"stations": network.mqtt_port, "broker": network.mqtt_port}
        ports["Redis"] = network.redis_port
        proxies = {name: stack.enter_context(Proxy(port)) for name, port in ports.items()}
        brokers = {
            name: replace(add_station(plant, name, name).broker, port=proxies["stations"].port)
            for name in STATIONS
        }
        write_json(plant.servers_file, _through(proxies, servers, network))
        orders = Orders(seed, datetime.now(UTC) - timedelta(hours=1), brokers)
        line = SoakLine(folder, plant, Client(servers.redis_url), orders, proxies, kafka)
        supervisor = stack.enter_context(Supervisor(pid_file(plant, "jobs")))
        for job in jobs_for(network):
            supervisor.start(job.child(plant))
        for name in STATIONS:
            command = [sys.executable, "-m", "tests.soak.station", str(folder), name]
            supervisor.start(Child(name, command, rank=3))
        supervisor.wait_until(lambda: line.client.health().ready)
        yield line


def _through(proxies, servers, network):
    redis_url = servers.redis_url.replace(f":{network.redis_port}/", f":{proxies['Redis'].port}/")
    port = proxies["broker"].port
    brokers = {role: replace(broker, port=port) for role, broker in servers.brokers.items()}
    return replace(servers, redis_url=redis_url, brokers=brokers)


class SoakLine:
    def __init__(self, folder, plant, client, orders, proxies, kafka):
        self.folder, self.plant, self.client, self.orders = folder, plant, client, orders
        self._proxies, self._kafka = proxies, kafka
        self._skew_s = self._swaps = 0
        self.order(0)
        self._swap_model(0)

    def order(self, lots, *, last=False):
        """Has each station send more lots."""
        self.orders.skews_s += [self._skew_s] * lots
        self.orders.last = last
        self._skew_s = 0
        write_json(self.folder / "orders.json", msgspec.to_builtins(self.orders))

    def processes(self):
        found = children(self.plant) | children(self.plant, "jobs")
        return {name: entry.pid for name, entry in found.items() if name != "keeper"}

    def faults(self):
        """Each by its name, as a function of the seconds that it lasts."""
        found = {"swap the model": self._swap_model, "skew the clocks": self._skew}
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
        filler = self.folder / "disk" / "filler"
        with filler.open("wb", buffering=0) as file:
            deadline = time.monotonic() + seconds
            while time.monotonic() < deadline:
                if free := shutil.disk_usage(filler).free:
                    with suppress(OSError):
                        os.posix_fallocate(file.fileno(), filler.stat().st_size, free)
                time.sleep(0.02)
        filler.unlink()

    def _swap_model(self, _seconds):
        self._swaps += 1
        store, data = FileStore(self.plant.store_url()), model_file(self._swaps % 2)
        retry_forever(partial(activate, self.client.redis, store, data), lambda _trouble: None)

    def _skew(self, seconds):
        self._skew_s = round(seconds * _DAY_S) * (-1) ** len(self.orders.skews_s)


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
