"""A folder in which another program saves photos or spectra files. The files are left in place."""

import fcntl
import logging
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from slabtrace.errors import BadInput
from slabtrace_edge.agent import Agent, Parcel
from slabtrace_edge.devices.barcodes import slab_in
from slabtrace_edge.devices.photos import checked_photo, is_image_file
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.measurements import Surface, new_slab_id
from slabtrace_edge.settings import FolderSettings
from slabtrace_models.data.images import decode_image
from slabtrace_models.readers import Scale, is_spectra_file, read_spectra

log = logging.getLogger(__name__)

# Text that stops in mid-line may stop in mid-number, and still parse.
_UNENDED_PATIENCE = 10
_LINE_FORMATS = (".csv", ".tsv", ".txt", ".qtx")


class _Version(NamedTuple):
    size: int
    modified_ns: int


class _Fault(NamedTuple):
    version: _Version
    text: str


class WatchedFolder:
    """A file is taken once it has stopped changing, no program here has it open, and it is whole.

    The outbox remembers each photo and reading in the commit that stores it. So neither a restart
    nor an export that is saved again with more rows sends anything twice.
    """

    def __init__(self, settings: FolderSettings, surface: Surface, agent: Agent) -> None:
        self._settings, self._surface, self._agent = settings, surface, agent
        self._path = Path(settings.path)
        self._seen: dict[Path, tuple[_Version, float]] = {}
        self._handled: dict[Path, _Version] = {}
        self._faults: dict[Path, _Fault] = {}

    def look(self, now: float) -> None:
        """Takes what is ready. `now` is in seconds, on any steady clock."""
        versions = dict(self._files())
        self._seen = {
            path: seen if (seen := self._seen.get(path)) and seen[0] == version else (version, now)
            for path, version in versions.items()
        }
        self._handled = {p: v for p, v in self._handled.items() if versions.get(p) == v}
        self._faults = {p: f for p, f in self._faults.items() if versions.get(p) == f.version}
        for path in sorted(versions.keys() - self._handled.keys()):
            version, since = self._seen[path]
            if now - since >= self._settings.settle_s:
                self._try(path, version, now - since)
        first = next(iter(self._faults.values()), None)
        warning = (
            first and f"not taken from {self._path}: {len(self._faults)}, such as {first.text}"
        )
        self._agent.health.set(f"files in {self._path}", warning)

    def _files(self) -> Iterator[tuple[Path, _Version]]:
        try:
            paths = list(self._path.iterdir())
        except OSError as error:
            raise DeviceError(f"cannot watch {self._path}: {error.strerror}") from None
        for path in paths:
            wanted = is_image_file(path) or is_spectra_file(path)
            if wanted and not path.name.startswith((".", "~")) and (version := _version(path)):
                yield path, version

    def _try(self, path: Path, version: _Version, still_s: float) -> None:
        mark = _key(repr(path), version)
        try:
            if not self._agent.outbox.has_taken(mark):
                patient = still_s < _UNENDED_PATIENCE * self._settings.settle_s
                if _is_open_for_writing(path) or (patient and _stops_in_mid_line(path)):
                    return
                found, misfits = self._read(path)
                if _version(path) != version:
                    return
                self._send(path, version, found)
                if misfits:
                    raise BadInput(f"rows left out: {len(misfits)}; {misfits[0]}")
                self._agent.send_many([], source=mark)
            self._faults.pop(path, None)
        except (BadInput, OSError) as error:
            fault = _Fault(version, f"{path.name!r} ({str(error).removeprefix(f'{path}: ')})")
            if fault != self._faults.get(path):
                log.warning("not taken: %s", fault.text)
            self._faults[path] = fault
            if _could_not_be_read(error):
                return
        self._handled[path] = version

    def _read(self, path: Path) -> tuple[list[tuple[str, Parcel]], list[BadInput]]:
        """What can be sent, and why each other row cannot."""
        return (list(self._photo(path)), []) if is_image_file(path) else self._spectra(path)

    def _send(self, path: Path, version: _Version, found: list[tuple[str, Parcel]]) -> None:
        # An old file must not pass for the slab's latest stage.
        saved = min(datetime.fromtimestamp(version.modified_ns / 1e9, UTC), datetime.now(UTC))
        for _, kafka_record in found:
            (kafka_record[0] if isinstance(kafka_record, tuple) else kafka_record).time = saved
        new = sum(self._agent.send_many([kafka_record], source=key) for key, kafka_record in found)
        log.info("%s: %d new of %d", path.name, new, len(found))

    def _photo(self, path: Path) -> Iterator[tuple[str, Parcel]]:
        data = checked_photo(path)
        digest = sha256(data).hexdigest()
        if self._settings.slab_from == "new":
            yield digest, (self._surface.frame(new_slab_id(self._agent.name)), data)
            return
        if self._settings.slab_from != "qr":
            slab = self._slab(unquote(path.stem))
        elif text := slab_in(decode_image(data)):
            slab = self._slab(text)
        else:
            raise BadInput("no QR code can be read in it")
        yield _key(slab, digest), (self._surface.frame(slab), data)

    def _spectra(self, path: Path) -> tuple[list[tuple[str, Parcel]], list[BadInput]]:
        if self._settings.slab_from in ("qr", "new"):
            raise BadInput(f"slab_from = {self._settings.slab_from!r} is for photos only")
        by_sample = self._settings.slab_from == "sample-name"
        whole_file = None if by_sample else self._slab(unquote(path.stem))
        found: list[tuple[str, Parcel]] = []
        misfits = []
        equals: Counter[str] = Counter()
        for reading in read_spectra(path, self._settings.scale and Scale(self._settings.scale)):
            try:
                slab = whole_file or self._slab(reading.name)
            except BadInput as error:
                # A target's row, or one mistyped name, must not hold back the day's readings.
                misfits.append(error)
                continue
            key = _key(slab, reading.wavelengths_nm, reading.reflectance)
            equals[key] += 1
            found.append((f"{key}/{equals[key]}", self._surface.spectrum(slab, reading)))
        return found, misfits

    def _slab(self, name: str) -> str:
        found = re.fullmatch(self._settings.pattern, name.strip())
        if not (found and found[1]):
            raise BadInput(f"{name!r} does not fit the pattern {self._settings.pattern}")
        return str(found[1])


def _key(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def _could_not_be_read(error: Exception) -> bool:
    """A lock, a missing right or a share that is away can pass while the file stays the same."""
    return any(isinstance(each, OSError) and each.errno for each in (error, error.__context__))


def _version(path: Path) -> _Version | None:
    """None for an empty file, or one that has gone."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return _Version(facts.st_size, facts.st_mtime_ns) if facts.st_size and path.is_file() else None


def _stops_in_mid_line(path: Path) -> bool:
    if path.suffix.lower() not in _LINE_FORMATS:
        return False
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 2))
        return not file.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 ends in a zero


def _is_open_for_writing(path: Path) -> bool:
    """Linux grants no read lease on such a file. Where it cannot tell, the answer is no."""
    if sys.platform != "linux":
        return False
    with path.open("rb") as file:
        try:
            # A writer that comes during the lease raises a signal, and the default one kills.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
