"""The line from MQTT to Redis, beside the plain build in plain_line.py, on simulated readings.

    python benchmarks/line.py [--quick] [--only local|faust|frames]

Rates are for working off a backlog, in turns, and the median of the turns is given.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

import numpy as np
import stock
from rig import plain_line, slabtrace_line

from slabtrace.storage import keys, streams


def compare(name, ours, plain, quick):
    for count in (1000,) if quick else (1000, 10_000):
        turns = [
            [rig.rate(stock.shift(count, f"{count}-{turn}")) for rig in (ours, plain)]
            for turn in range(1 if quick else 3)
        ]
        (our_rate, our_cpu), (plain_rate, plain_cpu) = np.median(turns, axis=0)
        print(
            f"{name}, {count:,} spectra: {our_rate:,.0f} a second against {plain_rate:,.0f}, "
            f"{our_rate / plain_rate:.1f}x ({our_cpu / plain_cpu:.1f}x by processor time)"
        )
    pairs = []
    for reading in stock.shift(100 if quick else 400, "light", together=1):
        pairs.append([_after_a_pause(rig, reading) for rig in (ours, plain)])
    our_ms, plain_ms = np.median(pairs, axis=0) * 1000
    print(f"{name}, light load: median latency {our_ms:.2f} ms against {plain_ms:.2f} ms")
    return our_rate


def _after_a_pause(rig, reading, pause_s=0.025):
    time.sleep(pause_s)
    return rig.latency_s(reading)


def local(folder, quick):
    with slabtrace_line(folder / "ours") as ours, plain_line(folder / "plain", "lane") as plain:
        rate = compare("Local", ours, plain, quick)
    with plain_line(folder / "bare", "drain") as bare:
        broker = median(_bare_rate(bare, 2000 if quick else 10_000) for _ in range(3))
    print(f"The broker gives bare paho {broker:,.0f} a second; the line has {rate / broker:.0%}")


def _bare_rate(rig, count):
    before = streams.newest(rig.redis, keys.EVENTS)
    readings = [*stock.shift(count - 1, "bare"), stock.readings("last", 0)[0]]
    return rig.rate(readings, lambda: streams.newest(rig.redis, keys.EVENTS) != before)[0]


def faust(folder, quick):
    from tests.support.kafka import KafkaServer

    with (
        KafkaServer(folder / "kafka") as kafka,
        slabtrace_line(folder / "ours on Faust", kafka.url) as ours,
        plain_line(folder / "plain on Faust", "bridge", "worker", kafka_url=kafka.url) as plain,
    ):
        compare("Faust", ours, plain, quick)


def frames(folder, quick):
    """Quiet and busy spells take turns, so that the machine's own noise falls on both."""
    with slabtrace_line(folder / "with frames", frames=True) as rig:
        quiet, busy = [], []
        for turn in range(1 if quick else 4):
            quiet += _latencies(rig, f"quiet {turn}")
            done = threading.Event()
            camera = threading.Thread(target=_saturate, args=(rig, f"photo {turn}", done))
            camera.start()
            time.sleep(2)
            busy += _latencies(rig, f"busy {turn}")
            done.set()
            camera.join()
    quiet_ms, busy_ms = np.percentile([quiet, busy], 99, axis=1) * 1000
    print(
        f"99th-percentile latency of spectra: {quiet_ms:.1f} ms when quiet, {busy_ms:.1f} ms "
        f"while frames saturate their lane, {busy_ms / quiet_ms:.1f}x"
    )


def _latencies(rig, prefix):
    return [_after_a_pause(rig, r, 0.01) for r in stock.shift(500, prefix, together=1)]


def _saturate(rig, prefix, done, backlog=12):
    sent = recorded = 0
    while not done.is_set() or recorded < sent:
        if sent - recorded < backlog and not done.is_set():
            rig.publish(stock.frame(f"{prefix}-{sent}", sent))
            sent += 1
        elif rig.redis.exists(keys.slab(f"{prefix}-{recorded}")):
            recorded += 1
        else:
            time.sleep(0.05)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (local, faust, frames)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: the line's cost does not depend on the stone")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in [parts[options.only]] if options.only else parts.values():
            part(Path(scratch), options.quick)
