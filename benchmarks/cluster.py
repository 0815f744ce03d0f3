"""What a message costs on the cluster runner, and what a second frame worker adds.

    python benchmarks/cluster.py [--data DIR] [--quick]

Readings and the model are simulated. With --data, the frames are the photos in DIR/slabs:
industrial scans of whole slabs, from machado-o/ARIA. Everything runs on this machine.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from itertools import count
from pathlib import Path

import psutil
import stock

from slabtrace.mqtt import topics
from slabtrace.storage import keys
from tests.support.cluster import Rig
from tests.support.kafka import KafkaServer
from tests.support.mqtt import Peer
from tests.support.plant import children
from tests.support.waiting import wait_for

# Each station handles a slab every 30 s: ten readings and one photo.
STATIONS, SLAB_S = 200, 30
SLABS_A_SECOND = STATIONS / SLAB_S
_slabs = count()


class Bench:
    def __init__(self, rig, kafka, peers, photos):
        self.rig, self._peers, self._photos = rig, peers, photos
        self._pids = {name: children(rig.plant)[name].pid for name in ("mosquitto", "redis")}
        self._pids["kafka"] = kafka.process.pid

    def start(self, name, *arguments):
        self.rig.start(name, *arguments)
        self._pids[name] = self.rig.process(name).pid

    def frames(self, number):
        frames = [stock.frame(f"photo {next(_slabs)}", n) for n in range(number)]
        for n, frame in enumerate(frames if self._photos else ()):
            photo = self._photos[n % len(self._photos)] + os.urandom(16)
            del frame.properties["mm_per_pixel"]
            frames[n] = frame._replace(payload=photo)
        return frames

    def run(self, deliveries, slabs, a_second=None):
        """Gives the seconds until `slabs` have all of them, and each process's processor time."""
        before, start = self._busy_s(), time.perf_counter()
        for n, (station, kind, payload, fields) in enumerate(deliveries):
            if a_second:
                time.sleep(max(0, start + n / a_second - time.perf_counter()))
            topic = topics.station_topic(station, kind)
            self._peers[station].publish(topic, payload, fields=fields, wait=False)
        field, full = "frames" if kind == "frame" else "readings", len(deliveries) // len(slabs)
        for slab in slabs:
            while self.rig.client.redis.hget(keys.slab(slab), field) != b"%d" % full:
                time.sleep(0.02)
        seconds = time.perf_counter() - start
        return seconds, {name: busy - before[name] for name, busy in self._busy_s().items()}

    def memory_mb(self, name):
        return psutil.Process(self._pids[name]).memory_info().rss / 1e6

    def _busy_s(self):
        return {name: sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in self._pids.items()}


def send_readings(bench, slabs, a_second=None):
    readings = stock.shift(slabs * stock.READINGS_A_SLAB, f"slab {next(_slabs)}")
    _, busy_s = bench.run(readings, {stock.slab_of(each) for each in readings}, a_second)
    return {name: seconds / len(readings) for name, seconds in busy_s.items()}


def send_frames(bench, number):
    frames = bench.frames(number)
    seconds, busy_s = bench.run(frames, [frame.properties["slab"] for frame in frames])
    return number / seconds, {name: seconds / number for name, seconds in busy_s.items()}


def show_cost(what, cost_s):
    parts = ", ".join(f"{name} {1000 * seconds:.3g}" for name, seconds in cost_s.items())
    print(f"Processor ms for {what}: {parts}", flush=True)


def measure_readings(bench, quick):
    """At a plant's pace each reading is a batch of its own, which is the dearest case."""
    bench.start("readings worker", "worker", "--lane", "readings")
    bench.rig.wait_for_roles("bridge-readings", "worker-readings")
    send_readings(bench, 20 if quick else 60, a_second=200)
    show_cost("a reading in a backlog", send_readings(bench, 200 if quick else 1000))
    paced = send_readings(bench, 20 if quick else 100, SLABS_A_SECOND * stock.READINGS_A_SLAB)
    show_cost(f"a reading at the pace of {STATIONS} stations", paced)
    return paced


def measure_frames(bench, quick):
    number, rates, costs = 12 if quick else 96, [], []
    print(f"Frames have {sum(len(f.payload) for f in bench.frames(16)) / 16e6:.2f} MB on average")
    for workers in (1, 2):
        bench.start(f"frame worker {workers}", "worker", "--lane", "frames")
        bench.rig.wait_for_roles(*["worker-frames"] * workers)
        wait_for(lambda: send_frames(bench, 4) and all_have_worked(bench), "the workers", 600)
        rate, cost_s = send_frames(bench, number)
        rates.append(rate)
        costs.append(cost_s)
        print(f"{workers} single-threaded worker(s): {rate:.1f} frames a second")
        show_cost("a frame", cost_s)
    print(f"The second worker gives {rates[1] / rates[0]:.2f}x, on {os.cpu_count()} cores")
    return costs[0]


def all_have_worked(bench):
    return all(heartbeat.messages for heartbeat in bench.rig.heartbeats("worker-frames"))


def show_sizing(bench, reading_s, frame_s):
    cores = defaultdict(float)
    for cost_s, a_slab in ((reading_s, stock.READINGS_A_SLAB), (frame_s, 1)):
        for name, seconds in cost_s.items():
            cores[name] += seconds * a_slab * SLABS_A_SECOND
    print(f"{STATIONS} stations, each with a slab every {SLAB_S} s:")
    for name, busy in cores.items():
        print(f"  {name:<16}{busy:5.2f} cores  {bench.memory_mb(name):5.0f} MB")


def main(folder, photos, quick):
    model = stock.model_file(frames=True)
    os.environ["OMP_NUM_THREADS"] = "1"
    with (
        KafkaServer(folder / "kafka") as kafka,
        Rig(folder / "plant", kafka.url, model) as rig,
        Peer(rig.station("saw")) as saw,
        Peer(rig.station("camera")) as camera,
    ):
        bench = Bench(rig, kafka, {"saw": saw, "camera": camera}, photos)
        bench.start("bridge", "bridge")
        show_sizing(bench, measure_readings(bench, quick), measure_frames(bench, quick))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    files = sorted((options.data / "slabs").rglob("*.jpg")) if options.data else []
    if options.data and not files:
        parser.error(f"{options.data / 'slabs'} has no .jpg files")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), [file.read_bytes() for file in files], options.quick)
