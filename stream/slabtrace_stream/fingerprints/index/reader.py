"""One process's view of the index: the segments on disk, and the journal's newer entries."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from filelock import FileLock

from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.inverted_file import InvertedFile
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.index import segments
from slabtrace_stream.fingerprints.index.memtable import Memtable
from slabtrace_stream.fingerprints.index.segments import IndexRow, Segment, TableName
from slabtrace_stream.fingerprints.journal import Enrolment, JournalEntry

MEMTABLE_ENTRIES = 250_000  # 4 MB: five large scans, or 170 tiles
_PAGE = 16
_FETCH_THREADS = 8  # S3 takes tens of milliseconds for each file


class IndexReader:
    """Whichever process first finds its memtable full writes it as a segment, for all."""

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self.folder = store.cache_folder / f"fingerprints-v{journal.FORMAT_VERSION}"
        self.segments: list[Segment] = []
        self._redis = redis
        self._store = store
        self._memtable = Memtable()
        self._flushed = self._position = journal.START

    def follow(self) -> bool:
        """Reads a page of the journal. True if the index is then complete."""
        self._reopen()
        entries, length = journal.read(self._redis, self._position, _PAGE)
        if length < len(self._memtable):  # most were forgotten, or Redis was emptied
            self._memtable, self._position = Memtable(), self._flushed
            return False
        current = [entry for entry in entries if not entry.is_outdated]
        for entry, enrolment in zip(current, self._fetch_all(current), strict=True):
            if enrolment:
                self._memtable.add(entry, enrolment)
        if entries:
            self._position = entries[-1].id
        if self._memtable.entries >= MEMTABLE_ENTRIES:
            return self._flush() and len(entries) < _PAGE
        return len(entries) < _PAGE

    def tables(self, name: TableName) -> list[InvertedFile]:
        return [table for part in self._parts() if (table := part.table(name))]

    def rows_of(self, image: str) -> list[IndexRow]:
        """The photo's enrolments, without those that have been forgotten."""
        rows = [row for part in self._parts() for row in part.rows_of(image)]
        held = journal.holds(self._redis, [row.entry for row in rows])
        return [row for row, is_held in zip(rows, held, strict=True) if is_held]

    def _parts(self) -> Sequence[Segment | Memtable]:
        return [*self.segments, self._memtable]

    def _reopen(self) -> bool:
        """True if the segments now end elsewhere, from where the journal is then read again."""
        self.segments = segments.open_chain(self.folder, self.segments)
        end = self.segments[-1].last if self.segments else journal.START
        if moved := end != self._flushed:
            self._memtable, self._flushed, self._position = Memtable(), end, end
        return moved

    def _flush(self) -> bool:
        """False if another process was first."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / "flushing.lock"):
            if self._reopen():
                return False
            covered, rows = (self._flushed, self._position), self._memtable.rows()
            for _ in segments.write(self.folder / "flushing", covered, [self._memtable], [rows]):
                pass
            self._reopen()
        return True

    def _fetch_all(self, entries: list[JournalEntry]) -> list[Enrolment | None]:
        fetch, files = partial(journal.fetch, self._store), [entry.file for entry in entries]
        if len(files) < _FETCH_THREADS:
            return list(map(fetch, files))
        with ThreadPoolExecutor(_FETCH_THREADS) as pool:
            return list(pool.map(fetch, files))
