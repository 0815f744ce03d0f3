"""A station's messages, kept on disk until the server has them."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.limits import MEGABYTE

FORMAT_VERSION = 1
DEFAULT_RESERVE_BYTES = 256 * MEGABYTE

_SCHEMA = f"""
CREATE TABLE waiting (
    place INTEGER PRIMARY KEY AUTOINCREMENT, is_frame INTEGER, queued REAL, size INTEGER,
    id TEXT, kind TEXT, fields BLOB, image BLOB
);
CREATE INDEX lanes ON waiting (is_frame, place);
CREATE TABLE taken (source TEXT PRIMARY KEY) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
"""
# Made when it is first written, since a full disk must not keep an older outbox from opening.
_CLOCK_TABLE = "CREATE TABLE IF NOT EXISTS clock_offsets (place INTEGER PRIMARY KEY, offset_s REAL)"
_UNDELIVERED = "place NOT IN temp.delivered"
# Few enough that their removal fits in the log's space of a full disk.
_PURGED_AT_ONCE = 50


class OutboxFull(Unavailable):
    """The disk has no room for the message. Nothing that was waiting is dropped for it."""


class OutboxInUse(SlabtraceError):
    """Another agent has this outbox open."""


class OutboxEntry(NamedTuple):
    """A message as it is stored: its JSON, and a frame's image."""

    id: str
    kind: str
    fields: bytes
    image: bytes | None = None

    @property
    def size(self) -> int:
        return len(self.fields) + len(self.image or b"")


class EntryRef(NamedTuple):
    """Refers to a waiting entry, so that its bytes can stay on disk."""

    place: int
    id: str
    size: int
    queued: float = 0


class Outbox:
    """A queue in SQLite, for one process and any number of its threads.

    It grows until the disk has only `reserve_bytes` free. Photos stop there; small messages go on
    into most of the reserve, so that a busy camera never costs a cut or a move.

    Even a removal needs room on the disk. While there is none, delivered entries are only marked
    in memory, so delivery goes on; a restart then sends them again, which does no harm.
    """

    def __init__(self, path: Path, reserve_bytes: int = DEFAULT_RESERVE_BYTES) -> None:
        self.path = path
        self._reserve_bytes = reserve_bytes
        self._lock = threading.Lock()
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            self._db = sqlite3.connect(path, timeout=0, check_same_thread=False)
            try:
                self._prepare()
                self.count, self.size = self._db.execute(
                    "SELECT count(*), coalesce(sum(size), 0) FROM waiting"
                ).fetchone()
            except BaseException:
                self._db.close()
                raise

    count: int
    size: int

    def _prepare(self) -> None:
        self._db.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
            f"PRAGMA journal_size_limit = {8 * MEGABYTE};"
            "CREATE TEMP TABLE delivered (place INTEGER PRIMARY KEY);"
        )
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            self._db.executescript(
                f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; {_SCHEMA} COMMIT;"
            )
        elif version != FORMAT_VERSION:
            raise SlabtraceError(
                f"the outbox {self.path} has format {version}, and this Slabtrace reads format "
                f"{FORMAT_VERSION}: upgrade Slabtrace to deliver what it holds"
            )
        self._db.executescript("BEGIN EXCLUSIVE; COMMIT;")

    def close(self) -> None:
        with suppress(SlabtraceError):
            self.purge(limit_s=5)
        with self._lock:
            self._db.close()

    def put(self, entries: Sequence[OutboxEntry], source: str | None = None) -> bool:
        """Stores all or none, in one commit that survives a power cut.

        A `source`, such as a file's hash, is taken only once: the second time gives False.
        """
        size = sum(entry.size for entry in entries)
        self._check_room(size, frames=any(entry.image is not None for entry in entries))
        now = time.time()
        rows = [(each.image is not None, now, each.size, *each) for each in entries]
        with self._using() as db:
            db.execute("PRAGMA synchronous = FULL")
            with db:
                claim = "INSERT OR IGNORE INTO taken VALUES (?)"
                if source is not None and not db.execute(claim, [source]).rowcount:
                    return False
                db.executemany("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", rows)
            self.count += len(rows)
            self.size += size
        return True

    def has_taken(self, source: str) -> bool:
        with self._using() as db:
            return bool(db.execute("SELECT 1 FROM taken WHERE source = ?", [source]).fetchall())

    def refs(self, *, frames: bool, after: int, limit: int) -> list[EntryRef]:
        """The oldest entries of one lane that stand behind the place `after`."""
        query = (
            "SELECT place, id, size, queued FROM waiting WHERE is_frame = ? AND place > ? "
            f"AND {_UNDELIVERED} ORDER BY place LIMIT ?"
        )
        with self._using() as db:
            return list(map(EntryRef._make, db.execute(query, [frames, after, limit])))

    def entries(self, refs: Sequence[EntryRef]) -> list[OutboxEntry]:
        query = "SELECT id, kind, fields, image FROM waiting WHERE place = ?"
        with self._using() as db:
            return [OutboxEntry(*db.execute(query, [ref.place]).fetchone()) for ref in refs]

    def remove(self, refs: Sequence[EntryRef]) -> None:
        places = [(ref.place,) for ref in refs]
        with self._using() as db:
            # A removal that a power cut undoes only causes a repeat, so it needs no fsync.
            db.execute("PRAGMA synchronous = NORMAL")
            try:
                with db:
                    db.executemany("DELETE FROM waiting WHERE place = ?", places)
            except sqlite3.OperationalError:
                with db:
                    db.executemany("INSERT OR IGNORE INTO temp.delivered VALUES (?)", places)
            self.count -= len(refs)
            self.size -= sum(ref.size for ref in refs)

    def purge(self, limit_s: float = 0.1) -> None:
        """Removes entries that were delivered while the disk was full, if it now can."""
        query = f"SELECT place FROM temp.delivered LIMIT {_PURGED_AT_ONCE}"
        deadline = time.monotonic() + limit_s
        with self._using() as db, suppress(sqlite3.OperationalError):
            while time.monotonic() < deadline and (places := db.execute(query).fetchall()):
                db.execute("PRAGMA main.wal_checkpoint(RESTART)")  # so that the log is reused
                with db:
                    db.executemany("DELETE FROM waiting WHERE place = ?", places)
                    db.executemany("DELETE FROM temp.delivered WHERE place = ?", places)

    def age_s(self) -> float:
        """How long the oldest entry has waited."""
        query = f"SELECT queued FROM waiting WHERE {_UNDELIVERED} ORDER BY place LIMIT 1"
        with self._using() as db:
            oldest = db.execute(query).fetchone() if self.count else None
        return max(0.0, time.time() - float(oldest[0])) if oldest else 0.0

    def places(self) -> tuple[int, int]:
        """The place of the oldest entry, and the place that the next one will get."""
        with self._using() as db:
            (first,) = db.execute("SELECT min(place) FROM waiting").fetchone()
            (following,) = db.execute(
                "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence"
            ).fetchone()
        return first or following, following

    def clock_offsets(self) -> list[tuple[int, float | None]]:
        """Each place at which the clock's offset changes, with that offset if it is known."""
        with self._using() as db:
            if not db.execute("PRAGMA table_info(clock_offsets)").fetchall():
                return []
            return db.execute("SELECT * FROM clock_offsets ORDER BY place").fetchall()

    def save_clock_offsets(self, offsets: Sequence[tuple[int, float | None]]) -> None:
        """They become durable with the next `put`. On a full disk they are not saved."""
        with self._using() as db, suppress(sqlite3.OperationalError):
            db.execute("PRAGMA synchronous = NORMAL")
            with db:
                db.execute(_CLOCK_TABLE)
                db.execute("DELETE FROM clock_offsets")
                db.executemany("INSERT INTO clock_offsets VALUES (?, ?)", offsets)

    def warning(self) -> str | None:
        """Warns when half the room is gone, or little is left."""
        room = max(0, self._free_bytes() - self._reserve_bytes)
        if room > max(self.size, 4 * self._reserve_bytes):
            return None
        return f"the outbox's disk is filling up: room for {room // MEGABYTE:,} MB more"

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self.path.parent).free

    def _check_room(self, size: int, *, frames: bool) -> None:
        reserve = self._reserve_bytes if frames else self._reserve_bytes // 8
        # A commit is written twice: to SQLite's log, then to the file.
        if self._free_bytes() - 2 * size < reserve:
            raise OutboxFull(
                f"not kept: the disk of the outbox {self.path} is full, with {self.count:,} "
                "messages waiting. Free some space or bring the network back"
            )

    @contextmanager
    def _using(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            yield self._db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code == sqlite3.SQLITE_BUSY:
                raise OutboxInUse(
                    f"another station with this name is running: it has the outbox {self.path}"
                ) from None
            kind = OutboxFull if code == sqlite3.SQLITE_FULL else SlabtraceError
            raise kind(f"the outbox {self.path}: {error}") from None
