"""The dashboard with 200,000 records against 2,000, side by side. The stone is simulated.

PYTHONPATH=. python benchmarks/dashboard.py [--quick]

Both plants are filled through the real ledger, and each has its own Redis and dashboard process.
A request's time is the CPU time of those two, since other work may share the machine.
"""

import argparse
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from slabtrace.storage import keys
from slabtrace_app.web.auth.accounts import Accounts
from slabtrace_app.web.auth.roles import Role
from slabtrace_app.web.rendering import url
from tests.support.line import GRID, Line, message
from tests.support.plant import SLABTRACE, bare_servers
from tests.support.waiting import wait_for

SMALL, LARGE, QUICK = 2_000, 200_000, 6_000
VARIETIES, PIECES, CRATES_A_LOCATION = 16, 9, 5
SLABS_A_BATCH = 100


def slab_id(number):
    return f"B-{number // 20:05}/{number % 20:02}"


def life(number, rng):
    """A slab is labelled, read three times and cut; its pieces go to the yard in one crate."""
    slab, crate, stone = slab_id(number), f"C-{number:06}", number % VARIETIES
    pieces = [f"{slab}.{n}" for n in range(1, PIECES + 1)]
    curve = 0.1 + stone / 32 + np.linspace(0, stone % 4 / 20, len(GRID)) + rng.normal(0, 0.01)
    readings = (curve + rng.normal(0, 0.003, (3, len(GRID)))).round(4).tolist()
    location = f"Bay {number // CRATES_A_LOCATION}"
    return [
        message("label", number, slab=slab, variety=f"Variety {stone}", stage="saw"),
        *(
            message("spectrum", number, slab=slab, wavelengths_nm=GRID, reflectance=r)
            for r in readings
        ),
        message("cut", number + 1, slab=slab, pieces=pieces, size_mm=[600, 400, 20]),
        message("pack", number + 2, container=crate, slabs=pieces),
        message("move", number + 3, container=crate, location=location, stage="storage"),
    ]


class Rig:
    def __init__(self, plant, records):
        self.slabs = records // (PIECES + 1)
        self.line = Line(plant.servers().redis_url, plant.folder)
        self.redis = self.line.redis
        self.redis.config_set("appendonly", "no")
        rng = np.random.default_rng(0)
        for first in range(0, self.slabs, SLABS_A_BATCH):
            self.line.send(*(m for n in range(first, first + SLABS_A_BATCH) for m in life(n, rng)))
            self.redis.xtrim(keys.EVENTS, 1000)
        assert self.redis.zcard(keys.ALL) == records
        token = Accounts(self.redis).add_token("benchmark", Role.operator)
        self.http = httpx.Client(
            base_url=plant.servers().http_url,
            headers={"authorization": f"Bearer {token}"},
            timeout=600,
            trust_env=False,
        )
        self.dashboard = None

    def answers(self):
        try:
            return self.http.get("/healthz").is_success
        except httpx.TransportError:
            return False

    def cpu_s(self):
        used = self.redis.info("cpu")
        return sum(self.dashboard.cpu_times()[:2]) + used["used_cpu_sys"] + used["used_cpu_user"]

    def time_s(self, path_of, repeats, rng):
        """For `repeats` requests, each about another slab."""
        before = self.cpu_s()
        for number in rng.integers(self.slabs, size=repeats).tolist():
            self.http.get(path_of(number), follow_redirects=True).raise_for_status()
        return self.cpu_s() - before

    def export(self, format_):
        """Its size, and the dashboard's largest memory meanwhile, in MB."""
        size = peak = 0
        with self.http.stream("GET", f"/api/v1/export?format={format_}") as answer:
            for chunk in answer.iter_bytes(1 << 18):
                size += len(chunk)
                peak = max(peak, self.dashboard.memory_info().rss)
        return size / 1e6, peak / 1e6

    def index_bytes(self):
        """For each record."""
        with self.redis.pipeline(transaction=False) as pipe:
            for key in self.redis.scan_iter(keys.index("*"), 10_000):
                pipe.memory_usage(key, samples=0)
            return sum(pipe.execute()) / self.redis.zcard(keys.ALL)


@contextmanager
def plant_of(folder, records):
    with bare_servers(folder) as plant:
        rig = Rig(plant, records)
        with subprocess.Popen([*SLABTRACE, "--plant", folder, "dashboard"]) as process:
            try:
                rig.dashboard = psutil.Process(process.pid)
                wait_for(rig.answers, "the dashboard")
                yield rig
            finally:
                process.terminate()


REQUESTS = {
    "Search, by a prefix with 100 matches": lambda n: url("/search", q=slab_id(n)[:-1]),
    "Search, by a part with one match": lambda n: url("/search", q=f"{slab_id(n)[2:]}.3"),
    "Search, with no match": lambda n: url("/search", q=f"{n}x"),
    "A scan on a phone": lambda n: url("/api/v1/station/stone", scan=f"{slab_id(n)}.3"),
    "A scan, through to the piece's page": lambda n: url("/search", q=f"{slab_id(n)}.3"),
    "A slab's page": lambda n: url("/slab", id=slab_id(n)),
    "Stock by variety": lambda n: "/stock",
    "Stock by location": lambda n: url("/stock", by="location", start=n // 20),
    "Stock by crate": lambda n: url("/stock", by="crate", start=n // 2),
    "Pieces, any page": lambda n: url("/stock", by="piece", start=n * 8),
    "Pieces of a variety": lambda n: url("/stock", by="piece", variety="Variety 3", start=n // 4),
    "Pieces in a location": lambda n: url("/stock", by="piece", location=f"Bay {n // 5}"),
    "The line": lambda n: "/",
    "More like this shade": lambda n: url("/shades", id=slab_id(n)),
    "API: a page of 500 pieces": lambda n: url("/api/v1/stock/pieces", start=n * 6, count=500),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help=f"{QUICK:,} records, fewer requests")
    parser.add_argument("--data", help="not used: this benchmark needs no real data")
    quick = parser.parse_args().quick
    sizes, rounds, repeats = (SMALL, QUICK if quick else LARGE), 1 if quick else 5, 20
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        rigs = [stack.enter_context(plant_of(Path(folder, str(size)), size)) for size in sizes]
        print(f"| CPU ms a request | {sizes[0]:,} records | {sizes[1]:,} records | Ratio |")
        print("|---|---|---|---|")
        for name, path_of in REQUESTS.items():
            for rig in rigs:
                rig.time_s(path_of, 2, rng)
            times = [[rig.time_s(path_of, repeats, rng) for rig in rigs] for _ in range(rounds)]
            small, large = np.mean(times, axis=0) * 1000 / repeats
            print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.2f} |", flush=True)
        for format_ in ("csv", "jsonl", "epcis"):
            (_, small), (size, large) = (rig.export(format_) for rig in rigs)
            print(
                f"Export as {format_}, {size:.0f} MB: the dashboard's memory peaks at "
                f"{large:.0f} MB, against {small:.0f} MB"
            )
        print(f"Indexes: {rigs[1].index_bytes():.0f} bytes a record, nine in ten of them in stock")


if __name__ == "__main__":
    main()
