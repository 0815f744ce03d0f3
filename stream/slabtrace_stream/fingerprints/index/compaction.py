"""Merges segments in small steps, drops forgotten photos, and files shipped stone apart."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from slabtrace_stream.fingerprints.index import segments
from slabtrace_stream.fingerprints.index.segments import IndexRow, Segment

FAN_IN = 4
MAX_ENTRIES = 1 << 29  # 9 GB, which is also the free disk that a merge needs
_REVIEW_INTERVAL_S = 3600
_REVIEW_SAMPLE = 32
_MAX_MISFILED_SHARE = 1 / 3
_ROWS_PER_STEP = 50

Refile = Callable[[Sequence[IndexRow]], list[IndexRow | None]]


class Compactor:
    """`refile` gives rows as they would be filed now, with None for one that is forgotten."""

    def __init__(self, folder: Path, refile: Refile) -> None:
        self._folder = folder
        self._refile = refile
        self._steps: Iterator[None] | None = None
        self._next_review = 0.0

    def step(self, chain: Sequence[Segment]) -> bool:
        """True if there may be more to do."""
        if self._steps is None:
            review = time.monotonic() >= self._next_review
            if not chain or not (review or _alike_run(chain)):
                return False
            self._steps = self._compact(review)
        steps, self._steps = self._steps, None
        for _ in steps:
            self._steps = steps
            return True
        return False

    def _compact(self, review: bool) -> Iterator[None]:
        lock = FileLock(self._folder / "merging.lock", thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return
        try:
            if review:
                for segment in segments.open_chain(self._folder):
                    if self._is_misfiled(segment):
                        yield from self._merge([segment])
                    yield
                self._delete_unused()
                self._next_review = time.monotonic() + _REVIEW_INTERVAL_S
            while run := _alike_run(segments.open_chain(self._folder)):
                yield from self._merge(run)
        finally:
            lock.release()

    def _is_misfiled(self, segment: Segment) -> bool:
        sample = segment.rows(slice(None, None, 1 + len(segment) // _REVIEW_SAMPLE))
        changed = sum(old != new for old, new in zip(sample, self._refile(sample), strict=True))
        return changed > _MAX_MISFILED_SHARE * len(sample)

    def _merge(self, run: Sequence[Segment]) -> Iterator[None]:
        rows: list[list[IndexRow | None]] = []
        for segment in run:
            rows.append([])
            for first in range(0, len(segment), _ROWS_PER_STEP):
                rows[-1] += self._refile(segment.rows(slice(first, first + _ROWS_PER_STEP)))
                yield
        yield from segments.write(self._folder / "merging", (run[0].first, run[-1].last), run, rows)
        self._delete_unused()

    def _delete_unused(self) -> None:
        """A process that has one open can still read it."""
        found = segments.published(self._folder)
        for path in set(found) - {segment.path for segment in segments.open_chain(self._folder)}:
            segments.remove(path)
        for path in self._folder.glob("deleted-*"):
            shutil.rmtree(path, ignore_errors=True)


def _alike_run(chain: Sequence[Segment]) -> Sequence[Segment]:
    """Neighbours whose merge at least doubles each, so an entry is rewritten only a few times."""
    for first in range(len(chain) - FAN_IN + 1):
        sizes = [segment.entries for segment in chain[first : first + FAN_IN]]
        if 2 * max(sizes) <= sum(sizes) <= MAX_ENTRIES:
            return chain[first : first + FAN_IN]
    return []
