"""An inverted file of descriptors with multi-probe search, in two flat arrays.

A descriptor's list is named by its first bits, so nothing is trained. A larger file uses more
bits, which keeps its lists short and the cost of a search nearly constant.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slabtrace_models.fingerprints.descriptors import GEOMETRY_BITS, KEY_BITS, Descriptors
from slabtrace_models.fingerprints.keypoints import Array, Keypoints

ENTRY = np.dtype([("signature", "<u8"), ("id", "<i8")])  # the ID is photo number and geometry
OFFSET = np.dtype("<u4")
MAX_DISTANCE = 22

# Lists are short up to this many bits. Beyond, they may fill a disk page: each bit costs recall.
_SHORT_LIST, _SHORT_LIST_BITS, _LONG_LIST = 4, 19, 64
_MAX_READ_PER_LIST = 1024  # longer lists hold what every photo shows, such as a label
_FLIPPED_BITS = 8
_MIN_PROBES, _MAX_PROBES = 4, 32  # for each keypoint, within a budget for the query
_PROBE_BUDGET = 200_000
_LARGE_ENTRIES, _LARGE_PROBE_BUDGET = (
    1 << 24,
    5000,
)  # from 270 MB, each probe may be a read from disk
_PROBES_PER_BATCH = 2048

_FLIPS = np.arange(1 << _FLIPPED_BITS)[:, None] >> np.arange(_FLIPPED_BITS) & 1
_FLIPS = _FLIPS[np.argsort(_FLIPS @ (1 + np.arange(_FLIPPED_BITS)), kind="stable")]


class Neighbours(NamedTuple):
    """Pairs of a query's keypoint and an entry's ID, with their Hamming distance."""

    keypoints: Array
    ids: Array
    distances: Array


def list_bits(entries: int) -> int:
    short, long = ((entries // mean).bit_length() - 1 for mean in (_SHORT_LIST, _LONG_LIST))
    return max(KEY_BITS, min(short, _SHORT_LIST_BITS), long)


def list_numbers(keys: Array, signatures: Array, bits: int) -> Array:
    extra = bits - KEY_BITS
    return np.asarray(keys.astype(np.int64) << extra | (signatures >> 32 >> 32 - extra).view("<i8"))


@dataclass(frozen=True, eq=False)
class InvertedFile:
    """List n is `entries[offsets[n] : offsets[n + 1]]`. `names` has each photo number's name."""

    names: Array
    offsets: Array
    entries: Array

    @staticmethod
    def of(names: Sequence[str], fingerprints: Sequence[Descriptors | None]) -> "InvertedFile":
        entries = np.empty(sum(len(one) for one in fingerprints if one), ENTRY)
        keys, end = np.empty(len(entries), np.uint16), 0
        for number, one in enumerate(fingerprints):
            if one:
                part = np.s_[end : (end := end + len(one))]
                keys[part], entries["signature"][part] = one.keys, one.signatures
                entries["id"][part] = number << GEOMETRY_BITS | one.geometry
        bits = list_bits(len(entries))
        lists = keys if bits == KEY_BITS else list_numbers(keys, entries["signature"], bits)
        offsets = np.r_[0, np.bincount(lists, minlength=1 << bits).cumsum()].astype(OFFSET)
        order = np.argsort(lists, kind="stable")
        return InvertedFile(np.array(names, np.str_), offsets, entries.take(order))

    @property
    def bits(self) -> int:
        return len(self.offsets).bit_length() - 1

    @property
    def is_large(self) -> bool:
        return len(self.entries) >= _LARGE_ENTRIES

    def name(self, number: int) -> str:
        return str(self.names[number : number + 1].astype(np.str_)[0])

    def prefetch(self, column: Array, positions: Array) -> None:
        """Called before each batch of reads, so that a memory-mapped file can start them all."""

    def release(self) -> None:
        """Called after each batch of reads, so that a memory-mapped file can free its pages."""

    def between(self, first_key: int, end_key: int) -> tuple[Array, Array]:
        """The keys and entries of the descriptors whose keys are in this range."""
        bounds = self.offsets[:: 1 << self.bits - KEY_BITS][first_key : end_key + 1]
        keys = np.repeat(np.arange(first_key, end_key), np.diff(bounds))
        entries = self.entries[bounds[0] : bounds[-1]].copy()
        self.release()
        return keys, entries

    def search(self, keypoints: Keypoints, query: Descriptors) -> Iterator[Neighbours]:
        """Reads each keypoint's own list, and those that differ in its least certain bits."""
        budget = _LARGE_PROBE_BUDGET if self.is_large else _PROBE_BUDGET
        each = np.clip(budget // len(query), _MIN_PROBES, _MAX_PROBES)
        certainty = abs(keypoints.terms[:, : self.bits])
        doubtful = np.argsort(certainty / (certainty.mean(axis=0) + 1e-9), axis=1)
        flips = (1 << self.bits - 1 - doubtful[:, :_FLIPPED_BITS]) @ _FLIPS[:each].T
        lists = (list_numbers(query.keys, query.signatures, self.bits)[:, None] ^ flips).ravel()
        order = np.argsort(
            lists.astype(np.int32)
        )  # so that the file is read once, from start to end
        for first in range(0, len(order), _PROBES_PER_BATCH):
            probes = order[first : first + _PROBES_PER_BATCH]
            self.prefetch(self.offsets, lists[probes])
            starts, ends = (self.offsets[lists[probes] + n].astype(np.int64) for n in (0, 1))
            self.prefetch(self.entries, starts[starts < ends])
            counts = np.minimum(ends - starts, _MAX_READ_PER_LIST)
            rows = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
            found, asking = self.entries.take(rows), np.repeat(probes // each, counts)
            self.release()
            distances = np.bitwise_count(found["signature"] ^ query.signatures[asking])
            # The signature's first bits name the list, so they agree by construction.
            distances += (self.bits - KEY_BITS) // 3
            near = np.flatnonzero(distances <= MAX_DISTANCE)
            yield Neighbours(asking[near], found["id"][near], distances[near])
