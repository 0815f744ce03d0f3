"""A plant in one tar file: a snapshot of Redis, then the file store and the settings."""

import hashlib
import io
import logging
import os
import re
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct, field

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, NotFound, SlabtraceError, Unavailable
from slabtrace.storage.connection import connect, unavailable_on_error
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.setup.state import state_lock

log = logging.getLogger(__name__)

FORMAT_VERSION = 1

MARK = "slabtrace-backup"
MANIFEST = "manifest.json"
SNAPSHOT = "redis.rdb"
STORE = "store/"
SETTINGS = re.compile(
    r"plant\.toml|stages\.json|state\.json|stations/\w[\w.-]*\.toml|tls/\w+\.(pem|crt)"
)
_SNAPSHOT_WITHIN_S = 600


class Manifest(Struct, kw_only=True):
    """It stands last, so a backup that was cut short has none. Stored files are named by hash."""

    time: datetime
    stored_files: int = 0
    damaged_files: list[str] = field(default_factory=list)
    sha256: dict[str, str] = field(default_factory=dict)


def back_up(plant: Plant, target: Path) -> Manifest:
    """A file is stored before a record names it, so those copied after the snapshot cover it."""
    redis_url = plant.servers().redis_url
    if target.exists():
        raise BadInput(f"{target} exists: name a new file for the backup")
    if not target.parent.is_dir():
        raise BadInput(f"there is no folder {target.parent} to put the backup in")
    manifest = Manifest(time=datetime.now(UTC))
    with new_private_file(target) as file, tarfile.open(fileobj=file, mode="w|") as archive:
        _add(archive, MARK, b"%d\n" % FORMAT_VERSION)
        with _snapshot(redis_url) as (snapshot, size):
            hashed = Hashed(snapshot)
            archive.addfile(_header(SNAPSHOT, size), hashed)
        manifest.sha256[SNAPSHOT] = hashed.hash.hexdigest()
        for name, data in _settings(plant).items():
            _add(archive, name, data)
            manifest.sha256[name] = hashlib.sha256(data).hexdigest()
        _add_store(archive, FileStore(plant.store_url()), manifest)
        _add(archive, MANIFEST, msgspec.json.encode(manifest))
    return manifest


@contextmanager
def new_private_file(path: Path) -> Iterator[IO[bytes]]:
    """For a file too large for memory. It gets its name only once it is whole, and on disk."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        try:
            yield file
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


class Hashed:
    """A reader that takes the SHA-256 of what passes through."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source
        self.hash = hashlib.sha256()

    def read(self, size: int = -1, /) -> bytes:
        data = self._source.read(size)
        self.hash.update(data)
        return data


@contextmanager
def _snapshot(redis_url: str) -> Iterator[tuple[IO[bytes], int]]:
    """Asks as a replica would, which also works for a Redis on another machine."""
    with unavailable_on_error(), connect(redis_url, _SNAPSHOT_WITHIN_S) as client:
        connection = client.connection_pool.get_connection()
        connection.send_command("SYNC")
        # redis-py would hold the whole reply in memory, and wait for a line end that never comes.
        with connection._sock.makefile("rb") as reply:
            while (line := reply.readline()) == b"\n":
                pass
            if not line.startswith(b"$"):
                raise Unavailable(f"Redis gives no snapshot: {line.decode().strip(' -')}")
            yield reply, int(line[1:])


def _settings(plant: Plant) -> dict[str, bytes]:
    with state_lock(plant):
        paths = (p for pattern in ("*", "tls/*", "stations/*") for p in plant.folder.glob(pattern))
        names = sorted(path.relative_to(plant.folder).as_posix() for path in paths)
        return {
            name: (plant.folder / name).read_bytes() for name in names if SETTINGS.fullmatch(name)
        }


def _add_store(archive: tarfile.TarFile, store: FileStore, manifest: Manifest) -> None:
    for name in store.names():
        try:
            data = store.get(name)
        except NotFound:  # retention removed it meanwhile
            continue
        except SlabtraceError as error:  # one bad frame must not leave the plant with no backup
            log.warning("left out of the backup: %s", error)
            manifest.damaged_files.append(name)
            continue
        _add(archive, STORE + name, data)
        manifest.stored_files += 1


def _header(name: str, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size, header.mode, header.mtime = size, 0o600, int(time.time())
    return header


def _add(archive: tarfile.TarFile, name: str, data: bytes) -> None:
    archive.addfile(_header(name, len(data)), io.BytesIO(data))
