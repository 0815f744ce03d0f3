"""A plant with a station, and the ways in which the benchmarks load and time it."""

import signal
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import stock

from slabtrace.config.plant import Plant
from slabtrace.mqtt import topics
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import connect
from slabtrace_app.servers.running import ANY_PORTS, pid_file, run_plant
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.servers.supervision.supervisor import Child, Supervisor
from tests.support.mqtt import Peer
from tests.support.plant import children
from tests.support.waiting import wait_for

PATIENCE_S = 300
_PLAIN = Path(__file__).with_name("plain_line.py")


@contextmanager
def slabtrace_line(folder, kafka_url=None, *, frames=False):
    """All that `slabtrace up` runs."""
    model = folder.with_suffix(".model")
    model.write_bytes(stock.model_file(frames))
    with run_plant(Plant(folder), ANY_PORTS | {"kafka_url": kafka_url}, model_file=model):
        yield from _rig(Plant(folder), "worker-readings" if kafka_url else "readings")


@contextmanager
def plain_line(folder, *roles, kafka_url=None):
    """The last of `roles` is the one whose rate is measured."""
    folder.mkdir()
    taught = stock.spectra_examples()
    reflectance, varieties = [e.sample.reflectance for e in taught], [e.variety for e in taught]
    np.savez(folder / "plain.npz", grid=stock.GRID, reflectance=reflectance, varieties=varieties)
    plant = Plant(folder)
    with (
        run_plant(plant, ANY_PORTS | {"kafka_url": kafka_url}, jobs=()),
        Supervisor(pid_file(plant, "plain")) as supervisor,
    ):
        for role in roles:
            supervisor.start(Child(role, [sys.executable, str(_PLAIN), role, str(folder)], rank=2))
        yield from _rig(plant, roles[-1])


def _rig(plant, consumer):
    with ExitStack() as stack:
        stations = {
            name: stack.enter_context(Peer(add_station(plant, name, None).broker))
            for name in ("saw", "camera")
        }
        rig = Rig(plant, stations, consumer)
        wait_for(lambda: rig.latency_s(stock.readings("last", 0)[0], 1), "the line", PATIENCE_S)
        yield rig


class Rig:
    def __init__(self, plant, stations, consumer):
        self.plant = plant
        self.redis = connect(plant.servers().redis_url, PATIENCE_S)
        self._stations = stations
        self._consumer = consumer
        self._jobs = children(plant) | children(plant, "plain")

    def publish(self, delivery, wait=False):
        topic = topics.station_topic(delivery.station, delivery.kind)
        peer = self._stations[delivery.station]
        return peer.publish(topic, delivery.payload, fields=delivery.properties, wait=wait)

    def latency_s(self, reading, patience_s=PATIENCE_S):
        """From a station's publish until a reader has the slab's event; None if it never does."""
        slab = stock.slab_of(reading).encode()
        after = streams.newest(self.redis, keys.EVENTS)
        start = time.perf_counter()
        self.publish(reading)
        while reply := self.redis.xread({keys.EVENTS: after}, block=patience_s * 1000):
            for after, fields in reply[0][1]:  # noqa: B007
                if fields[b"slab"] == slab:
                    return time.perf_counter() - start
        return None

    def rate(self, readings, is_done=None):
        """Spectra a second, and a processor second, at which the consumer works off a backlog."""
        consumer = self._jobs[self._consumer]
        process = psutil.Process(consumer.pid)
        consumer.send(signal.SIGSTOP)
        try:
            [*map(self.publish, readings)][-1].wait_for_publish(PATIENCE_S)
            self._let_the_bridge_finish()
            busy_before, start = _busy_s(process), time.perf_counter()
        finally:
            consumer.send(signal.SIGCONT)
        is_done = is_done or self._all_recorded(readings)
        while not is_done():
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        return len(readings) / seconds, len(readings) / (_busy_s(process) - busy_before)

    def _let_the_bridge_finish(self):
        if bridge := self._jobs.get("bridge"):
            while psutil.Process(bridge.pid).cpu_percent(0.5) > 5:
                pass

    def _all_recorded(self, readings):
        waiting = list(dict.fromkeys(map(stock.slab_of, readings)))
        full = b"%d" % stock.READINGS_A_SLAB

        def is_done():
            if self.redis.hget(keys.slab(waiting[-1]), "readings") == full:
                pipe = self.redis.pipeline(transaction=False)
                for slab in waiting:
                    pipe.hget(keys.slab(slab), "readings")
                waiting[:] = [s for s, n in zip(waiting, pipe.execute(), strict=True) if n != full]
            return not waiting

        return is_done


def _busy_s(process):
    return sum(process.cpu_times()[:2])
