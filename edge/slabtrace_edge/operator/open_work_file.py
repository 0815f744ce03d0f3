"""Keeps the cuts and counts that are not yet recorded on disk, so that they survive a power cut."""

from pathlib import Path

import msgspec

from slabtrace.errors import SlabtraceError
from slabtrace.storage.atomic_write import write_durably
from slabtrace_edge.operator.scans import OpenWork

_NOTHING = msgspec.json.encode(OpenWork())


class OpenWorkFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._saved = _NOTHING

    def load(self) -> OpenWork:
        try:
            self._saved = self._path.read_bytes()
            return msgspec.json.decode(self._saved, type=OpenWork)
        except FileNotFoundError:
            return OpenWork()
        except (OSError, msgspec.DecodeError) as error:
            raise SlabtraceError(
                f"{self._path}, which holds an open cut or count, cannot be read ({error}). "
                "Move it away, and scan that work again"
            ) from None

    def save(self, work: OpenWork) -> None:
        """Other commands are not kept: after a restart they would catch unrelated scans."""
        task = work.task if work.task and work.task.has_unrecorded else None
        if (data := msgspec.json.encode(OpenWork(task, work.suspended))) != self._saved:
            try:
                write_durably(self._path, data)
            except OSError as error:
                raise SlabtraceError(f"a power cut would lose the open work: {error}") from None
            self._saved = data
