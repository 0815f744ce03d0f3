"""Fingerprints in a plant: memory, start time and search time as it grows, and late messages.

It runs on a real Redis and file store, with no model. Four 24-megapixel scans are enrolled as
frames are. The others are not images: each is as many random descriptors as a real scan has, in
segments of the sizes that merging makes. All count as stock.

20,000 need about 23 GB of free disk. Needs Linux.
"""

import argparse
import hashlib
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import cv2
import numpy as np
from piece_cutter import colours_of, cut_piece, jpeg
from threadpoolctl import threadpool_limits

from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_models.data.images import image_files
from slabtrace_models.fingerprints.descriptors import GEOMETRY_BITS, KEY_BITS, Descriptors
from slabtrace_models.fingerprints.inverted_file import ENTRY
from slabtrace_models.fingerprints.photos import GreyPhoto
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.fingerprints.index import compaction, reader, segments
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import START, Line, message
from tests.support.plant import bare_servers
from tests.support.stones import shoot, stone

PARTS = ("growth", "cut")
SEED = 2027


def frame(slab, data, unlabelled=False):
    fields = {"id": slab, "time": START.isoformat(), "slab": slab}
    return Delivery("camera", "frame", data, fields | {"unlabelled": str(unlabelled).lower()})


def memory_mb(field):
    """VmRSS is the process's resident memory, mapped files included, and VmHWM its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@dataclass
class RandomScans:
    """A source for `segments.write`, and its own table, which makes entries as they are read."""

    scans: int
    like: Descriptors
    rng: np.random.Generator

    def table(self, name):
        return self if name == "stock" else None

    @property
    def entries(self):
        return range(self.scans * len(self.like))

    def between(self, first_key, end_key):
        counts = np.diff(np.arange(first_key, end_key + 1) * len(self.entries) >> KEY_BITS)
        entries = np.empty(count := counts.sum(), ENTRY)
        entries["signature"] = self.rng.bit_generator.random_raw(count)
        entries["id"] = self.rng.integers(self.scans, size=count) << GEOMETRY_BITS
        entries["id"] |= np.resize(self.rng.permutation(self.like.geometry), count)
        return np.repeat(np.arange(first_key, end_key), counts), entries


def fill(line, scans, like, rng):
    """Appends this many random scans to the journal and the index."""
    index = reader.IndexReader(line.redis, line.store)
    while scans:
        size = -(-reader.MEMTABLE_ENTRIES // len(like))
        while size * compaction.FAN_IN <= min(scans, compaction.MAX_ENTRIES // len(like)):
            size *= compaction.FAN_IN
        size = min(size, scans)
        chain = segments.open_chain(index.folder)
        first = chain[-1].last if chain else journal.START
        for _ in range(size):
            name = hashlib.sha256(rng.bytes(16)).hexdigest()
            journal.append(line.redis, name, name)
        entries, _ = journal.read(line.redis, first, size)
        rows = [
            segments.IndexRow(e.file, e.file[:8], e.file, e.id.decode(), len(like), 0)
            for e in entries
        ]
        source = RandomScans(size, like, rng)
        list(segments.write(index.folder / "filling", (first, entries[-1].id), [source], [rows]))
        scans -= size


def enrol(redis_url, folder, scans):
    """Without background work, which would file the random scans as shipped stone."""
    cv2.setNumThreads(1)
    line, started = Line(redis_url, folder), process_time()
    for n, data in enumerate(scans):
        line.pipeline.process(line.validator.admit([frame(f"S{n}", data)]).facts)
    return (process_time() - started) / len(scans), memory_mb("VmHWM")


def start_and_search(redis_url, folder, pieces):
    cv2.setNumThreads(1)
    redis, store, starts = connect(redis_url), FileStore(str(folder / "store")), []
    for _ in range(9):
        index, started = PlantIndex(redis, store), process_time()
        while not index.follow():
            pass
        starts.append(process_time() - started)
    finder, right, spent, started = Finder(redis, store), 0, [], perf_counter()
    for data, slab in pieces:
        read_scene(data)
        before = process_time()
        place = finder.find_pieces(data)[0].place
        spent.append(process_time() - before)
        right += (place and place.slab) == slab
    waited = (perf_counter() - started) / len(pieces)
    return (
        median(starts),
        median(spent),
        spent[-1],
        waited,
        right,
        *map(memory_mb, ("VmRSS", "VmHWM")),
    )


def growth(scans, sizes, scratch):
    rng, results = np.random.default_rng(SEED), []
    like = Descriptors.of(GreyPhoto.decode(scans[0]).keypoints)
    pieces = [(cut_piece(scans[n % 2], rng, n % 4 > 1, 600)[0], f"S{n % 2}") for n in range(20)]
    scans = [*scans, *(jpeg(colours_of(scan)[::-1]) for scan in scans)]  # mirrored: other stones
    pieces.append((shoot(stone(0, (600, 600))), None))
    for size in sizes:
        with TemporaryDirectory(dir=scratch) as folder, bare_servers(Path(folder)) as plant:
            url = plant.servers().redis_url
            fill(line := Line(url, plant.folder), size - len(scans), like, rng)
            seconds, megabytes = in_new_process(enrol, url, plant.folder, scans)
            results.append(in_new_process(start_and_search, url, plant.folder, pieces))
            start, search, absent, waited, right, resident, peak = results[-1]
            disk = sum(path.stat().st_size for path in line.store.cache_folder.rglob("*"))
        print(
            f"{size:,} scans of {len(like):,} keypoints:",
            f"enrolling one takes {seconds:.1f} s, and peaks at {megabytes:.0f} MB",
            f"the index takes {disk / size / 1e6:.2f} MB a scan, and {1000 * start:.1f} ms to open",
            f"{right} of {len(pieces)} searches are right, in a median {1000 * search:.0f} ms",
            f"an absent slab takes {absent:.1f} s; by the clock, the mean search {waited:.2f} s",
            f"the process then has {resident:.0f} MB, and peaked at {peak:.0f} MB",
            sep="\n  ",
            flush=True,
        )
    small, large = results
    resident, peak = (1000 * (large[n] - small[n]) / (sizes[1] - sizes[0]) for n in (-2, -1))
    print(
        f"each further scan: {resident:.1f} kB of memory, {peak:.1f} kB at the peak; "
        f"start {large[0] / small[0]:.2f}x, search {large[1] / small[1]:.2f}x"
    )


def late_cut(count, scratch):
    """A block's cut before its scans and after them, in a plant with a piece to search for."""
    with bare_servers(scratch / "cut") as plant:
        line = Line(plant.servers().redis_url, plant.folder)
        line.send(frame("U", shoot(stone(0, (150, 150))), unlabelled=True))
        spent = {}
        for block in ("early", "late"):
            slabs = [f"{block}/{n}" for n in range(count)]
            cut = message("cut", -1, slab=block, pieces=slabs)
            scans = [frame(s, shoot(stone(len(spent) + 2 * n + 1))) for n, s in enumerate(slabs)]
            started, longest = process_time(), 0
            for delivery in [cut, *scans] if block == "early" else [*scans, cut]:
                line.pipeline.process(line.validator.admit([delivery]).facts)
                more = True
                while more:
                    before, more = process_time(), line.pipeline.catch_up()
                    longest = max(longest, process_time() - before)
            spent[block] = process_time() - started
    print(
        f"a block of {count} scans costs {spent['late'] / spent['early']:.2f}x as much when its "
        f"cut comes last; the longest step of background work then takes {1000 * longest:.0f} ms"
    )


def large_scans(data):
    if data:
        return [jpeg(colours_of(path.read_bytes())) for path in image_files(data / "phone")[:2]]
    return [shoot(stone(seed, (4000, 6000))) for seed in (1, 2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds phone, with two 24-megapixel photos")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1), TemporaryDirectory() as temporary:
        if "cut" in options.only:
            late_cut(10 if options.quick else 100, Path(temporary))
        if "growth" in options.only:
            sizes = (20, 200) if options.quick else (2000, 20_000)
            growth(large_scans(options.data), sizes, Path(temporary))


if __name__ == "__main__":
    main()
