"""Lists the files in a user's folder, without those that systems and programs leave there."""

import os
from collections.abc import Callable
from pathlib import Path

from slabtrace.errors import BadInput

_SYSTEM_FOLDERS = (".", "@eaDir", "__MACOSX", "$RECYCLE.BIN", "System Volume Information")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
# Downloads and copies under way, which get their real name once they are whole.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp", "~")


def _refuse(error: OSError) -> None:
    raise BadInput(f"{error.filename}: {error.strerror}")


def visible_files(
    folder: Path, on_error: Callable[[OSError], None] = _refuse, *, recursive: bool = True
) -> list[Path]:
    """The files in a folder and in all visible folders below it, sorted."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=on_error):
        folders[:] = [name for name in folders if recursive and _is_below(Path(parent), name)]
        found += (Path(parent, name) for name in names if _is_visible(name.lower()))
    return sorted(found)


def _is_visible(name: str) -> bool:
    return not (name.startswith((".", "~")) or name.endswith(_UNFINISHED) or name in _SYSTEM_FILES)


def _is_below(parent: Path, name: str) -> bool:
    """Neither a system's own folder, nor a link that leads back up."""
    leads_up = parent.resolve().is_relative_to((parent / name).resolve())
    return not (leads_up or name.startswith(_SYSTEM_FOLDERS))
