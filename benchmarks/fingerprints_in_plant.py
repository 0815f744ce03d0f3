"""The parts of `fingerprints.py` that go through the pipeline, on a real Redis, with no model."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from multiprocessing import get_context
from statistics import fmean
from time import process_time

import psutil
from piece_cutter import cut_piece, look_alike

from slabtrace.storage import keys
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import START, Line
from tests.support.plant import bare_servers


def send(line, slab, data, unlabelled=False):
    """Gives the milliseconds that it took, from the payload to the record."""
    fields = {"id": slab, "time": START.isoformat(), "slab": slab}
    fields["unlabelled"] = str(unlabelled).lower()
    started = process_time()
    line.send(Delivery("camera", "frame", data, fields))
    return 1000 * (process_time() - started)


def start_plant(stack, folder):
    url = stack.enter_context(bare_servers(folder)).servers().redis_url
    return Line(url, folder), url


def growth(photos, sizes, rng, scratch):
    """Both plants have nine in ten of the `photos`, and look-alikes for the rest."""
    present = {slab: data for n, (slab, data) in enumerate(photos.items()) if n % 10 != 9}
    present = dict(islice(present.items(), sizes[0]))
    names = rng.choice(list(photos), min(300, 2 * sizes[0])).tolist()
    pieces = [cut_piece(photos[name], rng, wet=n % 2)[0] for n, name in enumerate(names)]
    with ExitStack() as stack:
        finders, lines, loads = [], [], []
        for size in sizes:
            line, url = start_plant(stack, scratch / f"plant of {size}")
            enrolling = [send(line, name, data) for name, data in present.items()]
            for n, data in zip(range(size - len(present)), cycle(photos.values())):
                enrolling.append(send(line, f"other {n}", look_alike(data, rng)))
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                loads.append(fresh.submit(load, url, scratch / f"plant of {size}/store").result())
            print(
                f"{size} slabs: {fmean(enrolling[-100:]):.1f} ms to enrol one; the index loads in "
                f"{loads[-1][0]:.1f} s and takes {loads[-1][1] / 1e6:.0f} MB",
                flush=True,
            )
            finders.append(Finder(line.redis, line.store))
            finders[-1].find(pieces[0])
            lines.append(line)
        compare_queries(finders, sizes, pieces, [n if n in present else None for n in names])
        state_costs(lines[-1], (loads[1][1] - loads[0][1]) / (sizes[1] - sizes[0]))
        for size, line in zip(sizes, lines, strict=True):
            spent = fmean(send(line, f"U{n}", data, True) for n, data in enumerate(pieces[:100]))
            print(f"{size} slabs: {spent:.1f} ms to record, enrol and place an unlabelled frame")


def load(redis_url, store_folder):
    """Seconds and bytes, in a process that has done nothing else."""
    before, started = psutil.Process().memory_info().rss, process_time()
    archive = PlantIndex(connect(redis_url), FileStore(str(store_folder)))
    while not archive.follow():
        pass
    return process_time() - started, psutil.Process().memory_info().rss - before


def compare_queries(finders, sizes, pieces, slabs):
    spent, right, wrong = [0, 0], [0, 0], [0, 0]
    for data, slab in zip(pieces, slabs, strict=True):
        for n, finder in enumerate(finders):
            started = process_time()
            place = finder.find(data)
            spent[n] += 1000 * (process_time() - started) / len(pieces)
            if place:
                (right if place.slab == slab else wrong)[n] += 1
    for n, size in enumerate(sizes):
        print(
            f"{size} slabs: {spent[n]:.1f} ms a query ({spent[n] / spent[0]:.2f}x); "
            f"{right[n]} of {sum(map(bool, slabs))} given their slab; {wrong[n]} wrong parents"
        )


def state_costs(line, memory_bytes):
    entries, length = journal.read(line.redis, b"0-0", 200)
    disk_bytes = fmean(len(line.store.get(entry.file)) for entry in entries)
    redis_bytes = line.redis.memory_usage(keys.ENROLMENTS, samples=0) / length
    print(
        f"a slab costs {disk_bytes / 1000:.1f} kB of disk beside its photo, "
        f"{memory_bytes / 1000:.1f} kB of a worker's memory and {redis_bytes:.0f} bytes in Redis"
    )


def backlog(photos, sizes, rng, scratch):
    """What a late photo with two pieces costs, while many pieces of unseen slabs wait."""
    late = iter(photos.items())
    strangers = (look_alike(data, rng) for data in cycle(photos.values()))
    count = min(30, len(photos) // 2)
    with ExitStack() as stack:
        line, _ = start_plant(stack, scratch / "backlog")
        for before, size in zip((0, *sizes), sizes, strict=False):
            for n in range(before, size):
                send(line, f"lost {n}", cut_piece(next(strangers), rng, wet=n % 2)[0], True)
            spent, placed = [], 0
            for slab, data in islice(late, count):
                pieces = [f"{slab}.{n}" for n in range(2)]
                for wet, piece in enumerate(pieces):
                    send(line, piece, cut_piece(data, rng, wet)[0], True)
                spent.append(send(line, slab, data))
                placed += sum(line[piece].block == slab for piece in pieces)
            print(
                f"{size} pieces waiting: {fmean(spent):.0f} ms for a late photo, "
                f"which finds {placed} of {2 * count}",
                flush=True,
            )
