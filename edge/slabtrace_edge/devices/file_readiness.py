"""Tells whether the program that saves a file has finished with it."""

from contextlib import suppress
from pathlib import Path

import psutil

_TAIL_BYTES = 512


def files_being_written() -> set[Path]:
    """The files that local programs have open for writing. A writer on another machine is unseen.

    Only Linux gives an open file's mode. Windows programs mostly lock readers out instead.
    """
    found: set[Path] = set()
    for process in psutil.process_iter() if psutil.LINUX else ():
        with suppress(psutil.Error, OSError):
            found |= {Path(f.path) for f in process.open_files() if getattr(f, "mode", "r") != "r"}
    return found


def stops_in_mid_line(path: Path) -> bool:
    """Such text may stop in mid-number, and still parse. XML and workbooks show their own end."""
    with path.open("rb") as file:
        if file.read(2) == b"PK":
            return False
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return not file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r", b">"))
