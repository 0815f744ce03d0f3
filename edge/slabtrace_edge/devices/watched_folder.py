"""Sends the photos and spectra files that another program saves in a folder. They stay in place."""

import logging
import re
import stat
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from slabtrace.errors import BadInput, SlabtraceError
from slabtrace.messages import Frame, Spectrum, check_text
from slabtrace_edge.agent import Agent
from slabtrace_edge.devices.barcodes import slab_id_in
from slabtrace_edge.devices.file_readiness import files_being_written, stops_in_mid_line
from slabtrace_edge.devices.photos import checked_photo, is_image_file
from slabtrace_edge.devices.serial_port import DeviceError
from slabtrace_edge.measurements import Surface, new_slab_id
from slabtrace_edge.settings import FolderSettings
from slabtrace_models.data.folders import visible_files
from slabtrace_models.data.images import decode_image
from slabtrace_models.readers import Scale, read_spectra

log = logging.getLogger(__name__)

# A file that may be unfinished waits this many times `settle_s`. Then it is taken, or warned of.
_LONG_WAIT = 10
# A share's clock, or its time zone, may be this far behind. An earlier time is the file's real age.
_CLOCK_SLACK = timedelta(hours=2)


class _Version(NamedTuple):
    size: int
    modified_ns: int


class _Measurement(NamedTuple):
    """`key` is the same whenever the same photo or reading is found for the same slab."""

    key: str
    message: Spectrum | Frame
    image: bytes | None = None


@dataclass
class _File:
    """Since when it has had this version, and since when it has waited with any."""

    version: _Version
    unchanged_since: float
    waiting_since: float
    is_new: bool
    is_handled: bool = False
    fault: str | None = None


class WatchedFolder:
    """A file is taken once it has stopped changing, no program here is writing it, and it is whole.

    The outbox remembers each photo and reading in the commit that stores it. So neither a restart
    nor an export that is saved again with more rows sends anything twice.
    """

    def __init__(self, settings: FolderSettings, surface: Surface, agent: Agent) -> None:
        self._settings, self._agent = settings, agent
        self._surface = replace(surface, from_file_name=settings.slab_from == "file-name")
        self._path = Path(settings.path)
        self._files: dict[Path, _File] = {}
        self._has_polled = False
        self.listing_s = 0.0

    def poll(self, now: float) -> None:
        """Takes what is ready. `now` is in seconds, on any steady clock."""
        faults = self._list(now)
        being_written = cache(files_being_written)
        for path, file in self._files.items():
            if not file.is_handled:
                self._try(path, file, now, being_written)
        faults += [file.fault for file in self._files.values() if file.fault]
        warning = faults and f"not taken from {self._path}: {len(faults)}, such as {faults[0]}"
        self._agent.health.set(f"files in {self._path}", warning or None)

    def _list(self, now: float) -> list[str]:
        """Notes each file's version, and names the subfolders that cannot be listed."""
        began = time.monotonic()
        errors: list[OSError] = []
        paths = visible_files(self._path, errors.append, recursive=self._settings.subfolders)
        if errors and Path(errors[0].filename) == self._path:
            raise DeviceError(f"cannot watch {self._path}: {errors[0].strerror}")
        files, outbox = {}, str(self._agent.outbox.path)
        for path in paths:
            if not str(path).startswith(outbox) and (version := _version(path, errors.append)):
                file = self._files.get(path)
                if file is None or (file.is_handled and file.version != version):
                    file = _File(version, now, now, self._has_polled)
                elif file.version != version:
                    file.version, file.unchanged_since = version, now
                files[path] = file
        self._files, self._has_polled = files, True
        self.listing_s = time.monotonic() - began
        return [self._described(Path(error.filename), str(error.strerror)) for error in errors]

    def _try(
        self, path: Path, file: _File, now: float, being_written: Callable[[], set[Path]]
    ) -> None:
        """Whatever goes wrong with one file is named, and holds back no other."""
        source = _key(repr(path), file.version)
        try:
            if not self._agent.outbox.has_taken(source):
                if cause := self._reason_to_wait(path, file, now, being_written):
                    if now - file.waiting_since >= _LONG_WAIT * self._settings.settle_s:
                        self._report(path, file, cause)
                    return
                if not self._take(path, file):
                    return
                self._agent.send_many([], source=source)
            file.fault, file.is_handled = None, True
        except (BadInput, OSError) as error:
            self._report(path, file, str(error))
            file.is_handled = not _could_not_be_read(error)
        except SlabtraceError:
            raise  # the outbox has failed, and so would every other file
        except Exception as error:
            log.exception("reading %s failed", path)
            self._report(path, file, f"reading it failed: {error!r}")
            file.is_handled = True

    def _reason_to_wait(
        self, path: Path, file: _File, now: float, being_written: Callable[[], set[Path]]
    ) -> str | None:
        unchanged_for = (now - file.unchanged_since) / self._settings.settle_s
        if not file.version.size:
            return "it is empty"
        if unchanged_for < 1:
            return "it keeps changing"
        is_photo, is_recent = is_image_file(path), unchanged_for < _LONG_WAIT
        is_unended = not is_photo and stops_in_mid_line(path)
        if is_unended and is_recent:
            return "it stops in mid-line"
        # Some programs keep their export open all day, and add a line for each reading.
        if (is_photo or is_unended or is_recent) and path.resolve() in being_written():
            return "a program has it open for writing"
        return None

    def _take(self, path: Path, file: _File) -> bool:
        """False where the file changed while it was read."""
        bad_records: list[BadInput] = []
        found = [self._photo(path)] if is_image_file(path) else self._spectra(path, bad_records)
        if _version(path) != file.version:
            return False
        new, measured = 0, _time_of(file)
        for key, message, image in found:
            message.time = measured
            each = (message, image) if isinstance(message, Frame) and image else message
            new += self._agent.send_many([each], source=key)
        log.info("%s: %d new of %d", path.name, new, len(found))
        if bad_records:
            named = (str(error).removeprefix(f"{path}: ") for error in bad_records[:5])
            raise BadInput(f"rows left out: {len(bad_records)}; {'; '.join(named)}")
        return True

    def _report(self, path: Path, file: _File, cause: str) -> None:
        if (fault := self._described(path, cause)) != file.fault:
            log.warning("not taken: %s", fault)
        file.fault = fault

    def _described(self, path: Path, cause: str) -> str:
        name = path.relative_to(self._path).as_posix()
        text = f"{name!r} ({cause.removeprefix(f'{path}: ')})"
        return text.encode(errors="backslashreplace").decode()

    def _photo(self, path: Path) -> _Measurement:
        data = checked_photo(path)
        digest = sha256(data).hexdigest()
        if self._settings.slab_from == "new":
            return _Measurement(digest, self._surface.frame(new_slab_id(self._agent.name)), data)
        if self._settings.slab_from != "qr":
            slab = self._slab(unquote(path.stem))
        elif text := slab_id_in(decode_image(data), self._settings.encoding):
            slab = self._slab(text)
        else:
            raise BadInput("no QR code or barcode can be read in it")
        return _Measurement(_key(slab, digest), self._surface.frame(slab), data)

    def _spectra(self, path: Path, bad_records: list[BadInput]) -> list[_Measurement]:
        settings = self._settings
        if settings.slab_from in ("qr", "new"):
            raise BadInput(f"slab_from = {settings.slab_from!r} is for photos only")
        scale = settings.scale and Scale(settings.scale)
        readings = read_spectra(path, scale, settings.encoding, bad_records.append)
        by_sample = settings.slab_from == "sample-name"
        whole_file = None if by_sample else self._slab(unquote(path.stem))
        found = []
        equals: Counter[str] = Counter()
        for reading in readings:
            try:
                if by_sample and reading.is_unnamed:
                    raise BadInput(f"{reading.name} has no name, and so no slab")
                slab = whole_file or self._slab(reading.name)
            except BadInput as error:
                # A target's row, or one mistyped name, must not hold back the day's readings.
                bad_records.append(error)
                continue
            equals[key := _key(slab, reading.wavelengths_nm, reading.reflectance)] += 1
            found.append(
                _Measurement(f"{key}/{equals[key]}", self._surface.spectrum(slab, reading))
            )
        return found

    def _slab(self, name: str) -> str:
        found = re.fullmatch(self._settings.pattern, name.strip())
        if not (found and found[1]):
            raise BadInput(f"{name!r} does not fit the pattern {self._settings.pattern}")
        return check_text("the slab's ID", found[1])


def _time_of(file: _File) -> datetime:
    """The station's clock for a file just saved. An old one must not pass for the latest stage."""
    now = datetime.now(UTC)
    saved = datetime.fromtimestamp(
        min(max(0, file.version.modified_ns / 1e9), now.timestamp()), UTC
    )
    return now if file.is_new and now - saved < _CLOCK_SLACK else saved


def _key(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def _could_not_be_read(error: Exception) -> bool:
    """A lock, a missing right or a share that is away can pass while the file stays the same."""
    return any(isinstance(each, OSError) and each.errno for each in (error, error.__context__))


def _version(path: Path, on_error: Callable[[OSError], None] = lambda _: None) -> _Version | None:
    """None for a file that has gone, or that is no regular file."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        on_error(error)
        return None
    return _Version(facts.st_size, facts.st_mtime_ns) if stat.S_ISREG(facts.st_mode) else None
