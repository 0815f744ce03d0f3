"""Edits the catalogue in plant.toml, and keeps the rest of that file as it was written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
import tomlkit
from tomlkit.items import AoT

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.config.plant import Plant
from slabtrace.errors import NotFound
from slabtrace.names import name_key
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.setup.state import state_lock


def add_varieties(plant: Plant, varieties: Sequence[Variety]) -> None:
    with _editing(plant) as catalogue:
        catalogue += varieties


def replace_variety(plant: Plant, name: str, variety: Variety | None) -> None:
    """None removes it. A former name stays as an alias, since labels still carry it."""
    with _editing(plant) as catalogue:
        at = next((at for at, each in enumerate(catalogue) if each.name == name), None)
        if at is None:
            raise NotFound(f"the catalogue has no variety {name!r}")
        if variety and name_key(name) not in map(name_key, [variety.name, *variety.aliases]):
            variety.aliases.append(name)
        catalogue[at : at + 1] = [variety] if variety else []


@contextmanager
def _editing(plant: Plant) -> Iterator[list[Variety]]:
    """Saves the changed list, unless two of its varieties share a name or a colour code."""
    with state_lock(plant):
        before = plant.settings().varieties
        after = list(before)
        yield after
        Catalogue(after)
        path = plant.settings_file
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        written = document.pop("varieties", None)
        kept = dict(zip(map(id, before), written, strict=True)) if isinstance(written, AoT) else {}
        if after:
            document["varieties"] = tables = tomlkit.aot()
            for variety in after:
                tables.append(kept.get(id(variety)) or msgspec.to_builtins(variety))
        write_durably(path, tomlkit.dumps(document).encode())
