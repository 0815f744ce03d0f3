"""A plant's labelled measurements as files, in the layout that `train` reads."""

import csv
import hashlib
import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput, SlabtraceError
from slabtrace.records import Labelled
from slabtrace.storage.file_store import FileStore
from slabtrace_app.exports.table import as_cell
from slabtrace_stream.learning.holdout import one_block_varieties

_COLUMNS = ("label", "specimen", "name", "finish", "wet", "specular")
_UNFIT = re.compile(r'[%/\\:*?"<>|]|^[.@_=+\-＝＋－＠]|[. ]$')
_LONGEST_NAME_BYTES = 200
_SUFFIXES = {b"\x89P": ".png", b"II": ".tif", b"MM": ".tif", b"RI": ".webp", b"BM": ".bmp"}


class Exported(Struct):
    spectra: int = 0
    frames: int = 0
    notes: list[str] = []


def export_labelled(client: Client, store: FileStore, folder: Path) -> Exported:
    """A table of spectra for each wavelength grid, and frames under <variety>/<specimen>/.

    A label that the live model disputes is left out until a person decides.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty; name a new folder")
    counts, photographed = Counter[tuple[str, str]](), set()
    disputed = {record.id for record in client.records() if record.status == "mismatch"}
    for example in client.examples():
        counts[_variety(example), example.block] += 1
        photographed |= {_variety(example)} if example.image else set()
    folder.mkdir(parents=True, exist_ok=True)
    with _Writer(store, folder, one_block_varieties(counts), photographed) as writer:
        for example in client.examples():
            if example.slab not in disputed:
                writer.add(example)
    if disputed:
        writer.exported.notes.append(f"undecided mismatches are left out: {len(disputed)}")
    return writer.exported


class _Writer(ExitStack):
    def __init__(self, store: FileStore, folder: Path, by_slab: set[str], in_folders: set[str]):
        super().__init__()
        self.exported = Exported()
        self._store, self._folder = store, folder
        self._by_slab, self._in_folders = by_slab, in_folders
        self._tables: dict[tuple[float, ...], Any] = {}

    def add(self, example: Labelled) -> None:
        variety = _variety(example)
        specimen = example.slab if variety in self._by_slab else example.block
        if example.image:
            self._add_frame(example, example.image, self._label(variety), specimen)
        else:
            state = example.finish, "yes" if example.wet else "no", example.specular
            texts = map(as_cell, (self._label(variety), specimen, example.slab, *state))
            self._table(example).writerow([*texts, *(example.reflectance or ())])
            self.exported.spectra += 1

    def _label(self, variety: str) -> str:
        """The same in the tables as on a folder, or `train` would see two varieties."""
        as_typed = variety not in self._in_folders and as_cell(variety) == variety
        label = variety if as_typed else file_name(variety)
        note = f"{variety!r} is written as {label!r}; make that an alias of it in the catalogue"
        if label != variety and note not in self.exported.notes:
            self.exported.notes.append(note)
        return label

    def _table(self, example: Labelled) -> Any:
        grid = tuple(example.wavelengths_nm or ())
        if grid not in self._tables:
            path = self._folder / f"spectra-{len(self._tables) + 1}.csv"
            file = self.enter_context(path.open("w", encoding="utf-8", newline=""))
            self._tables[grid] = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            self._tables[grid].writerow([*_COLUMNS, *grid])
        return self._tables[grid]

    def _add_frame(self, example: Labelled, image: str, label: str, specimen: str) -> None:
        try:
            data = self._store.get(image)
        except SlabtraceError as error:
            self.exported.notes.append(f"a frame of {example.slab} is left out: {error}")
            return
        folder = self._folder / label / file_name(specimen)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{example.key}{_SUFFIXES.get(data[:2], '.jpg')}").write_bytes(data)
        self.exported.frames += 1


def _variety(example: Labelled) -> str:
    assert example.variety
    return example.variety


def file_name(text: str) -> str:
    """One visible folder's name on any system, different for different texts.

    >>> file_name("B-1021/07"), file_name(".."), file_name("Rosa Porriño")
    ('B-1021%2F07', '%2E%2E', 'Rosa Porriño')
    """
    name = _UNFIT.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), text)
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        return f"{name[:40]}~{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return name
