"""A seeded, bounded run of the line under faults, checked against what the stations were acked for.

    python -m tests.soak [--runner local|faust] [--broker mosquitto|hivemq]
                         [--messages N] [--faults N] [--seed N] [--without FAULT]

Filling the disk needs a small one of its own: a tmpfs in a private mount namespace, which only
root on Linux can make. For anyone else those faults are left out, and the summary says so.
"""

import argparse
import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from slabtrace.errors import Unavailable
from slabtrace.limits import MEGABYTE
from slabtrace.storage import keys
from slabtrace.storage.connection import LINK_ERRORS
from tests.soak.audit import audit
from tests.soak.line import RECOVERY_S, STATIONS, soak_line
from tests.soak.station import LOT
from tests.support.hivemq import hivemq
from tests.support.kafka import KafkaServer
from tests.support.waiting import wait_for

# Longer than the 10 s after which a link to Redis counts as dead.
LONG_FAULT_S = 12
CALM_SHARE = 0.25
GROWTH_ALLOWED_MB = 30


def soak(line, options):
    rng, faults = random.Random(options.seed), line.faults()
    faults = {
        name: fault for name, fault in faults.items() if name.split()[0] not in options.without
    }
    lots = -(-options.messages // (LOT * len(STATIONS)))
    calm_lots = max(2, round(CALM_SHARE * lots))
    lots_a_fault = max(1, -(-(lots - calm_lots) // options.faults))
    plan = _plan(rng, faults, options.faults)
    for number, name in enumerate(plan, 1):
        print(f"{number:3} {name}", file=sys.stderr, flush=True)
        before = len(line.orders.lots)
        line.order(lots_a_fault)
        time.sleep(rng.uniform(0.05, 0.3))
        faults[name](LONG_FAULT_S if number % 15 == 0 else rng.uniform(0.5, 2.5))
        # The next fault may strike while the line still recovers from this one.
        line.wait_for_lots(before)
    growth = _calm_spell(line, calm_lots)
    line.order(0, last=True)
    for station in STATIONS:
        wait_for((line.folder / f"{station}.done").exists, f"{station}'s acks", RECOVERY_S)
    wait_for(lambda: _is_at_rest(line.client), "the line to come to rest", RECOVERY_S)
    messages = audit(line)
    kinds = ", ".join(f"{n} {verb}" for verb, n in Counter(f.split()[0] for f in plan).items())
    print(f"{messages:,} messages, none lost or doubled, under {len(plan)} faults ({kinds})")
    if "fill the disk" not in faults:
        print("The disk was not filled: that needs root on Linux")
    print("Memory in MB over the last calm spell:", *(f"{n} {mb:+.0f}" for n, mb in growth.items()))
    assert max(growth.values()) < GROWTH_ALLOWED_MB, "memory is not flat"


def _plan(rng, faults, count):
    """Each sort of fault comes once before any comes twice, and so does each single fault."""
    names = rng.sample(sorted(faults), len(faults))
    one_of_each_sort = list({name.split()[0]: name for name in names}.values())
    names = one_of_each_sort + [name for name in names if name not in one_of_each_sort]
    while len(names) < count:
        names += rng.sample(sorted(faults), len(faults))
    return names[:count]


def _calm_spell(line, lots):
    """How each process but Redis, which holds the records, grows once it has warmed up."""
    sizes = []
    for half in (lots // 2, lots - lots // 2):
        for _ in range(half):
            line.order(1)
            line.wait_for_lots(len(line.orders.lots) - 3)
        line.wait_for_lots(len(line.orders.lots))
        wait_for(lambda: _is_at_rest(line.client), "the line to come to rest", RECOVERY_S)
        alive = line.processes().items()
        sizes.append({n: psutil.Process(pid).memory_info().rss for n, pid in alive if n != "redis"})
    return {name: (sizes[1][name] - size) / MEGABYTE for name, size in sizes[0].items()}


def _is_at_rest(client):
    with suppress(Unavailable, *LINK_ERRORS):
        health = client.health()
        relayed = client.redis.hget(keys.CURSORS, "relay") == client.last_event_id().encode()
        return health.ready and not health.stale and relayed


def _may_mount():
    if sys.platform != "linux" or os.geteuid() != 0:
        return False
    return subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", choices=["local", "faust"], default="local")
    parser.add_argument("--broker", choices=["mosquitto", "hivemq"], default="mosquitto")
    parser.add_argument("--without", action="append", default=[], help="a fault's first word")
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--own-mounts", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.own_mounts and _may_mount():
        os.execvp("unshare", ["unshare", "--mount", *sys.orig_argv, "--own-mounts"])
    logging.basicConfig(level=logging.ERROR)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for disk in (folder / "disk", folder / "outboxes"):
            disk.mkdir()
            if options.own_mounts:
                size = f"-osize={200 + options.messages // 60}m"
                subprocess.run(["mount", "-t", "tmpfs", size, "soak", disk], check=True)
                stack.callback(subprocess.run, ["umount", "--lazy", disk])
        broker = options.broker == "hivemq" and stack.enter_context(hivemq(folder / "hivemq"))
        kafka = options.runner == "faust" and stack.enter_context(KafkaServer(folder / "kafka"))
        print(f"The {options.runner} runner, {options.broker}, seed {options.seed}", flush=True)
        line = stack.enter_context(soak_line(folder, options.seed, kafka or None, broker or None))
        soak(line, options)


main()
