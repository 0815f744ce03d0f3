"""Makes a plant from a backup, checking every byte of it."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.backup import (
    FORMAT_VERSION,
    MANIFEST,
    MARK,
    SETTINGS,
    SNAPSHOT,
    STORE,
    Hashed,
    Manifest,
    new_private_file,
)
from slabtrace_app.servers.embedded import redis_server
from slabtrace_app.servers.setup import folder
from slabtrace_app.servers.setup.state import read_state


def restore_plant(source: Path, plant: Plant) -> Manifest:
    """Makes a plant in a new or empty folder, which a failure leaves as it was."""
    target = plant.folder.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise BadInput(f"{plant.folder} is not empty: restore into a new folder, named by --plant")
    if not source.is_file():
        raise BadInput(f"there is no backup file {source}")
    is_new = not target.exists()
    folder.make_folder(plant)
    try:
        with tempfile.TemporaryDirectory(dir=target, prefix=".restoring-") as scratch:
            draft = Plant(Path(scratch))
            manifest = _unpack(source, draft)
            read_state(draft)
            # The records go first: no interruption leaves settings that start an empty plant.
            for path in sorted(draft.folder.iterdir(), key=lambda p: p.name != redis_server.FOLDER):
                path.rename(target / path.name)
    except BaseException:
        if is_new:
            shutil.rmtree(target)
        raise
    # On the first plant's existing servers, a trial restore would take messages away from it.
    folder.initialise(plant, {"redis_url": "", "mqtt_url": "", "kafka_url": ""})
    return manifest


def _unpack(source: Path, draft: Plant) -> Manifest:
    found = Manifest(time=datetime.now(UTC))
    store = None
    try:
        for name, content in _members(source):
            if name == MANIFEST:
                manifest = msgspec.json.decode(content.read(), type=Manifest)
                if (manifest.sha256, manifest.stored_files) != (found.sha256, found.stored_files):
                    raise BadInput(f"{source} is damaged: its checksums do not match")
                return manifest
            if name.startswith(STORE):
                store = store or FileStore(draft.store_url())
                if STORE + store.put(content.read()) != name:
                    raise BadInput(f"{source} is damaged: {name} does not match its checksum")
                found.stored_files += 1
            else:
                found.sha256[name] = _extract(content, draft.folder / _place(name))
    except (tarfile.TarError, msgspec.DecodeError) as error:
        raise BadInput(f"{source} is damaged, or is not a Slabtrace backup: {error}") from None
    raise BadInput(f"{source} is damaged: it was cut short")


def _members(source: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(source, "r|*") as archive:
        files = ((m.name, archive.extractfile(m)) for m in archive if m.isfile())
        name, mark = next(files, (None, None))
        if name != MARK or mark is None:
            raise BadInput(f"{source} is not a Slabtrace backup")
        if mark.read(16).strip() != b"%d" % FORMAT_VERSION:
            raise BadInput(f"{source} has a format that needs a newer Slabtrace")
        yield from ((name, content) for name, content in files if content)


def _place(name: str) -> str:
    if name == SNAPSHOT:
        # With an append-only file on, Redis ignores dump.rdb, but takes a snapshot by this name.
        return f"{redis_server.FOLDER}/appendonly.aof"
    if not SETTINGS.fullmatch(name):
        raise BadInput(f"a Slabtrace backup holds no file called {name!r}")
    return name


def _extract(content: IO[bytes], path: Path) -> str:
    hashed = Hashed(content)
    path.parent.mkdir(exist_ok=True)
    with new_private_file(path) as file:
        shutil.copyfileobj(hashed, file)
    return hashed.hash.hexdigest()
