"""Walking a user's folder."""

import os
from pathlib import Path

from slabtrace.errors import BadInput

_SYSTEM_FOLDERS = (".", "@eaDir", "__MACOSX")


def visible_files(folder: Path) -> list[Path]:
    """The files in a folder and in all visible folders below it, sorted."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        folders[:] = [name for name in folders if _is_below(Path(parent), name)]
        found += (Path(parent, name) for name in names)
    return sorted(found)


def _is_below(parent: Path, name: str) -> bool:
    """Neither a system's own folder, nor a link that leads back up."""
    leads_up = parent.resolve().is_relative_to((parent / name).resolve())
    return not (leads_up or name.startswith(_SYSTEM_FOLDERS))


def _refuse(error: OSError) -> None:
    raise BadInput(f"{error.filename}: {error.strerror}")
