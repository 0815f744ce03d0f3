"""Picks, recalls and the check at the dock, on made-up yards and simulated stone.

    python benchmarks/orders.py [spread] [cost] [dock] [--quick]

The ledger runs here on real Redis. Costs are processor time, Redis's included.
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from slabtrace import orders, reports
from slabtrace.shades.difference import delta_e_table, spread
from slabtrace.shades.lots import closest_lot
from slabtrace.stock import Filter, Stock
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import RECIPES
from tests.support import dock_month, yards
from tests.support.line import START, Line, message
from tests.support.plant import bare_servers
from tests.support.stone_curves import GRID, reflectance


def cover(pieces, area_m2):
    return pieces[: np.searchsorted(np.cumsum([p.area_m2 for p in pieces]), area_m2) + 1]


def spreads(pieces, area_m2):
    """Of our lot, of the nearest to the first slab, and of the oldest stock."""
    gaps = delta_e_table(pieces[0].lab, [piece.lab for piece in pieces])[0]
    nearest = [pieces[at] for at in np.argsort(gaps)]
    lots = closest_lot(pieces, area_m2), cover(nearest, area_m2), cover(pieces, area_m2)
    return [spread([piece.lab for piece in lot]) for lot in lots]


def spread_of_picks(quick):
    small = [yards.small_order(seed) for seed in range(1000, 1040 if quick else 1200)]
    found = np.array([spreads(*order) for order in small])
    best = np.array([yards.best_spread(*order) for order in small])
    worst = np.max(found[:, 0] / np.maximum(best, 1e-9))
    print(
        f"{len(small)} small yards: the best spread {best.mean():.2f}; ours {worst:.3f}x at worst"
    )
    print("Mean spread                      pick  nearest  oldest")
    row = "{:30}{:7.2f}{:9.2f}{:8.2f}".format
    print(row("10 to 18 slabs", *found.mean(axis=0)))
    cases = [(300, None, 40), (3000, None, 40), (3000, None, 200), (20_000, 0.18, 40)]
    for count, tile_m2, area_m2 in cases:
        seeds = range(1000, 1003 if quick else 1020)
        stocks = (
            yards.yard(s, count, in_a_block=200 if tile_m2 else 30, tile_m2=tile_m2) for s in seeds
        )
        means = np.mean([spreads(stock, area_m2) for stock in stocks], axis=0)
        print(row(f"{area_m2} m² of {count:,} {'tiles' if tile_m2 else 'slabs'}", *means))


@contextmanager
def empty_line():
    with tempfile.TemporaryDirectory() as folder, bare_servers(Path(folder) / "plant") as plant:
        yield Line(plant.servers().redis_url, Path(folder))


def seconds(line, work):
    def used():
        cpu = line.redis.info("cpu")
        return time.process_time() + cpu["used_cpu_sys"] + cpu["used_cpu_user"]

    def once():
        start = used()
        work()
        return used() - start

    return min(once() for _ in range(3))


def tiles(count):
    """One block, in slabs of 20 tiles. Each tile has its own shade, and a quarter have shipped."""
    rng, grey = np.random.default_rng(count), np.array(reflectance("Grey", 0))
    slabs = [f"B/{number}" for number in range(count // 20)]
    yield message("label", 0, slab="B", variety="Grey")
    yield message("cut", 1, slab="B", pieces=slabs, size_mm=[2800, 1700, 20])
    for slab in slabs:
        pieces = [f"{slab}-{at}" for at in range(20)]
        yield message("cut", 2, slab=slab, pieces=pieces, size_mm=[600, 300, 20])
        for piece in pieces:
            curve = grey * rng.normal(1, 0.08) * (1 + rng.normal(0, 0.03) * np.linspace(-1, 1, 31))
            yield message("spectrum", 3, slab=piece, wavelengths_nm=GRID, reflectance=list(curve))
    for number, slab in enumerate(slabs[: len(slabs) // 4]):
        pieces = [f"{slab}-{at}" for at in range(20)]
        yield message("pack", 4, container=f"C-{number}", slabs=pieces)
        yield message("ship", 5, container=f"C-{number}", order=f"O-{number // 5}")


def cost(quick):
    columns = []
    for count in (200, 2000) if quick else (2000, 20_000):
        with empty_line() as line:
            client, day = line.client, START.date()
            deliveries = list(tiles(count))
            shipping = count // 40
            dock_month.send_all(line, deliveries[:-shipping])
            taken = {
                "pick": seconds(line, partial(orders.pick, client, "Grey", 20 if quick else 40))
            }
            thick = Filter(thickness_mm=20)
            taken["filter"] = seconds(line, lambda c=client, f=thick: Stock(c, f).amount())
            dock_month.send_all(line, deliveries[-shipping:])
            taken["recall"] = seconds(line, partial(orders.recall, client, "B"))
            for name in ("production", "yield", "ageing"):
                taken[name] = seconds(line, partial(reports.report, client, name, day, day))
            columns.append((count, taken))
    (few, small), (many, large) = columns
    print(f"Seconds     {few:8,}{many:8,}   ratio")
    for name in small:
        print(f"{name:12}{small[name]:8.2f}{large[name]:8.2f}{large[name] / small[name]:8.1f}")


def granite(variety):
    @lru_cache(maxsize=4)
    def block_of(seed):
        return Block(variety, seed)

    @cache
    def measured(block, slab):
        stone = block_of(block).slab(slab)
        return np.array([instruments.spectrum(stone, shot) for shot in range(8 if slab else 24)])

    def spots(block, slab, count):
        return measured(block, slab)[:count]

    return dock_month.Stone(variety, WAVELENGTHS_NM.tolist(), spots)


def run_month(title, loads):
    with empty_line() as line:
        dock_month.send_all(line, [each for load in loads for each in load.packing])
        stopped = Counter(load.fault for load in dock_month.with_alerts(line, loads))
    made = Counter(load.fault for load in loads)
    print(title)
    for fault in (*dock_month.FAULTS, None):
        if made[fault]:
            print(f"  {fault or 'right loads':26}{stopped[fault]:4} of {made[fault]} stopped")


def dock(quick):
    wrong, right = (21, 40) if quick else (100, 400)
    even = [dock_month.even_stone(name) for name in ("Grey", "Red", "Green")]
    granites = [granite(variety) for variety in RECIPES]
    for title, stones, readings in (
        ("Even stone", even, 1),
        ("Even stone", even, 3),
        ("Granites", granites, 3),
        ("Granites", granites, 8),
    ):
        loads = list(dock_month.month(8, stones, wrong, right, readings=readings))
        run_month(f"{title}, readings a slab: {readings}", loads)


if __name__ == "__main__":
    parts = {"spread": spread_of_picks, "cost": cost, "dock": dock}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for part in arguments.parts or parts:
            parts[part](arguments.quick)
