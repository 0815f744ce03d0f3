"""Immutable segments, each of which indexes one range of the journal."""

import logging
import mmap
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np

from slabtrace_models.fingerprints.descriptors import GEOMETRY_BITS, KEY_BITS
from slabtrace_models.fingerprints.inverted_file import (
    ENTRY,
    OFFSET,
    InvertedFile,
    list_bits,
    list_numbers,
)
from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_stream.fingerprints.journal import START, id_order

# Photos of stone in the plant, photos of stone that has left, and photos that seek a parent.
TableName = Literal["stock", "shipped", "pieces"]
TABLES: tuple[TableName, ...] = get_args(TableName)

_ENTRIES_PER_STEP = 500_000
_log = logging.getLogger(__name__)


class IndexRow(NamedTuple):
    """One enrolment. `keypoints` and `piece_keypoints` count its entries in the tables."""

    image: str
    slab: str
    file: str
    entry: str
    keypoints: int
    piece_keypoints: int
    shipped: bool = False


class Source(Protocol):
    """What a segment is made from. A table's photo numbers are positions in `rows`."""

    def rows(self) -> list[IndexRow]: ...
    def table(self, name: TableName) -> InvertedFile | None: ...


@dataclass(frozen=True, eq=False)
class _MappedFile(InvertedFile):
    maps: tuple[mmap.mmap, ...]

    def prefetch(self, column: Array, positions: Array) -> None:
        """Page faults would read one page at a time, where a disk can serve many at once."""
        if self.is_large:
            mapped = self.maps[column is self.entries]
            for page in np.unique(positions * column.itemsize // mmap.PAGESIZE).tolist():
                mapped.madvise(mmap.MADV_WILLNEED, page * mmap.PAGESIZE, mmap.PAGESIZE)

    def release(self) -> None:
        """The pages stay in the system's cache, where all processes share them."""
        for mapped in self.maps:
            mapped.madvise(mmap.MADV_DONTNEED)


class Segment:
    """A folder named FIRST_LAST_TIME, for the journal's entries after FIRST and up to LAST."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.first, self.last = _range_of(path)
        self._images = np.load(path / "images.npy", mmap_mode="r")
        self._rows = np.load(path / "rows.npy", mmap_mode="r")
        self._tables = {name: self._open(name) for name in TABLES}

    def __len__(self) -> int:
        return len(self._images)

    @property
    def entries(self) -> int:
        return sum(len(table.entries) for table in self._tables.values() if table)

    def table(self, name: TableName) -> InvertedFile | None:
        return self._tables[name]

    def rows(self, which: slice = slice(None)) -> list[IndexRow]:
        """Sorted by image."""
        found = zip(self._images[which].tolist(), self._rows[which].tolist(), strict=True)
        return [
            IndexRow(image.decode(), slab.decode(), file.decode(), entry.decode(), *rest)
            for image, (slab, file, entry, *rest) in found
        ]

    def rows_of(self, image: str) -> list[IndexRow]:
        name = image.encode()
        return self.rows(slice(*(self._images.searchsorted(name, s) for s in ("left", "right"))))

    def _open(self, name: TableName) -> InvertedFile | None:
        if (self.path / f"{name}.offsets").stat().st_size == OFFSET.itemsize:
            return None
        offsets, entries = maps = tuple(
            _mapped(self.path / f"{name}.{part}") for part in ("offsets", "entries")
        )
        table = _MappedFile(
            self._images, np.frombuffer(offsets, OFFSET), np.frombuffer(entries, ENTRY), maps
        )
        if len(table.offsets) != 2**table.bits + 1 or table.offsets[-1] != len(table.entries):
            raise ValueError(f"the table {name} is truncated")
        return table


def open_chain(folder: Path, opened: Sequence[Segment] = ()) -> list[Segment]:
    """The fewest segments that cover the journal from its start. Those `opened` are used again.

    A damaged one is deleted, and its range and all after it are then indexed again.
    """
    while True:
        longest = {_range_of(path)[0]: path for path in sorted(published(folder), key=_precedence)}
        known, chain, position = {segment.path: segment for segment in opened}, [], START
        try:
            while path := longest.get(position):
                chain.append(known[path] if path in known else Segment(path))
                position = chain[-1].last
        except (FileNotFoundError, ValueError, EOFError) as error:
            assert path is not None
            if path.exists():  # otherwise another process has just merged it away
                _log.warning("A part of the fingerprint index is rebuilt: %s: %s", path, error)
                remove(path)
        else:
            return chain


def published(folder: Path) -> list[Path]:
    return list(folder.glob("[0-9]*_*_*"))


def remove(path: Path) -> None:
    """Renames it first, so that no process sees half of a segment."""
    doomed = path.with_name(f"deleted-{path.name}")
    try:
        path.rename(doomed)
    except FileNotFoundError:
        return
    shutil.rmtree(doomed)


def write(
    draft: Path,
    covered: tuple[bytes, bytes],
    sources: Sequence[Source],
    rows: Sequence[Sequence[IndexRow | None]],
) -> Iterator[None]:
    """Merges the sources into a new segment, and yields after each step of bounded size.

    Args:
        draft: The folder in which it is built, which the caller has locked.
        rows: For each source, its rows as they are to be filed, with None for one to drop.
    """
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    kept = sorted((row, s, n) for s, some in enumerate(rows) for n, row in enumerate(some) if row)
    numbers = [np.full(len(some), -1) for some in rows]
    for number, (_, source, old_number) in enumerate(kept):
        numbers[source][old_number] = number
    new_rows = [row for row, _, _ in kept]
    _write_rows(draft, new_rows)
    for name in TABLES:
        counts = np.array([_entries_in(name, row) for row in new_rows] + [0])
        inputs = [
            (table, np.where(counts[renumbered] > 0, renumbered, -1))
            for source, renumbered in zip(sources, numbers, strict=True)
            for other in TABLES
            if (other == "pieces") == (name == "pieces") and (table := source.table(other))
        ]
        yield from _write_table(draft / name, inputs, int(counts.sum()))
    for path in (*draft.iterdir(), draft):
        handle = os.open(path, os.O_RDONLY)
        os.fsync(handle)
        os.close(handle)
    first, last = (id_.decode() for id_ in covered)
    draft.rename(draft.with_name(f"{first}_{last}_{time.time_ns()}"))


def _entries_in(table: TableName, row: IndexRow) -> int:
    if table == "pieces":
        return row.piece_keypoints
    return row.keypoints if row.shipped == (table == "shipped") else 0


def _write_rows(draft: Path, rows: list[IndexRow]) -> None:
    slab_bytes = max((len(row.slab.encode()) for row in rows), default=1)
    records = [(row.slab.encode(), *row[2:]) for row in rows]
    np.save(draft / "images.npy", np.array([row.image for row in rows], "S64"))
    np.save(draft / "rows.npy", np.array(records, f"S{slab_bytes},S64,S41,<u4,<u4,?"))


def _write_table(
    path: Path, inputs: list[tuple[InvertedFile, Array]], total: int
) -> Iterator[None]:
    """Each input comes with its photos' new numbers, which are -1 for those left out."""
    bits, written = list_bits(total), 0
    read = sum(len(table.entries) for table, _ in inputs)
    step = max(1, (_ENTRIES_PER_STEP << KEY_BITS) // max(1, read))
    with ExitStack() as stack:
        offsets, out = (
            stack.enter_context(path.with_suffix(part).open("wb", buffering=1 << 20))
            for part in (".offsets", ".entries")
        )
        offsets.write(np.zeros(1, OFFSET).data)
        for first in range(0, 1 << KEY_BITS if total else 0, step):
            end = min(first + step, 1 << KEY_BITS)
            parts = (_renumbered(*table.between(first, end), new) for table, new in inputs)
            keys, entries = map(np.concatenate, zip(*parts, strict=True))
            lists = list_numbers(keys - first, entries["signature"], bits)
            sizes = np.bincount(lists, minlength=end - first << bits - KEY_BITS)
            offsets.write((written + sizes.cumsum()).astype(OFFSET).data)
            out.write(entries.take(np.argsort(lists.astype(np.int32))).tobytes())
            written += len(entries)
            yield


def _renumbered(keys: Array, entries: Array, new_numbers: Array) -> tuple[Array, Array]:
    numbers = new_numbers[entries["id"] >> GEOMETRY_BITS]
    entries["id"] = numbers << GEOMETRY_BITS | entries["id"] & (1 << GEOMETRY_BITS) - 1
    kept = np.flatnonzero(numbers >= 0)
    return keys[kept], entries.take(kept)


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapped.madvise(mmap.MADV_RANDOM)
    return mapped


def _range_of(path: Path) -> tuple[bytes, bytes]:
    first, last, _ = path.name.encode().split(b"_")
    return first, last


def _precedence(path: Path) -> tuple[tuple[int, ...], str]:
    return id_order(_range_of(path)[1]), path.name
