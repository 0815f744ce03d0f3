"""Loads training data from tables, folders of spectra files and folders of images."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from string import capwords

from slabtrace.errors import BadInput
from slabtrace.messages import check_text
from slabtrace.names import name_key, normalise_name, variety_key
from slabtrace_models.data.folders import visible_files
from slabtrace_models.data.images import UNREAD_SUFFIXES, is_image_file, read_image_file
from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.readers import (
    NamedSpectrum,
    NoSpectra,
    Scale,
    has_spectra_suffix,
    read_spectra,
)
from slabtrace_models.readers.scale import AmbiguousScale

_LAYOUT = "DIR/<variety>/*.jpg or DIR/<variety>/<specimen>/*.jpg"
_SPLITS = {"train", "training", "test", "val", "valid", "validation"}


@dataclass
class Dataset:
    """`notes` says what was left out, and what makes scores on this data less sure."""

    examples: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load_dataset(
    paths: Iterable[Path], scale: Scale | None = None, encoding: str | None = None
) -> Dataset:
    """Images are not read until they are needed. A file named twice counts once."""
    dataset = Dataset()

    def read(path: Path) -> list[NamedSpectrum]:
        return read_spectra(path, scale, encoding, lambda e: dataset.notes.append(f"left out {e}"))

    for path in {path.resolve(): path for path in paths}.values():
        if path.is_dir():
            _add_folder(dataset, path, read, encoding)
        elif is_image_file(path):
            raise BadInput(f"{path}: an image's variety comes from its folder; give {_LAYOUT}")
        else:
            dataset.examples += _examples(path, read(path), None, None)
    _unify_spellings(dataset.examples)
    if alone := sum(example.specimen is None for example in dataset.examples):
        dataset.notes.append(
            f"{alone} spectra have no `specimen`, so each counts as a stone of its own; "
            "if several are of one stone, held-out scores will be too good"
        )
    return dataset


def data_files(
    folder: Path, on_skip: Callable[[str], None] = lambda _: None, encoding: str | None = None
) -> list[Path]:
    """The images and spectra files in a folder and in all visible folders below it, sorted.

    A file of any name counts if `read` finds spectra in it. `on_skip` is told of each other one.
    """
    found = []
    for path in visible_files(folder):
        try:
            if not (is_image_file(path) or has_spectra_suffix(path)):
                read_spectra(path, None, encoding, lambda _: None)
        except AmbiguousScale:
            pass
        except BadInput as error:
            on_skip(f"left out {error}")
            continue
        found.append(path)
    if not found:
        raise BadInput(f"{folder}: the folder holds no images and no spectra files")
    return found


def _unify_spellings(examples: Sequence[Example]) -> None:
    """Names that differ in letter case or spacing alone all take the first spelling."""
    specimens: dict[str, str] = {}
    varieties: dict[str, str] = {}
    for example in examples:
        example.variety = varieties.setdefault(variety_key(example.variety), example.variety)
        if example.specimen is not None:
            example.specimen = specimens.setdefault(name_key(example.specimen), example.specimen)


def shown(path: Path | str) -> str:
    """A file's name as text, though its bytes may be no UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _add_folder(
    dataset: Dataset,
    folder: Path,
    read: Callable[[Path], list[NamedSpectrum]],
    encoding: str | None,
) -> None:
    examples: list[Example] = []
    for path in data_files(folder, dataset.notes.append, encoding):
        first, *below = path.relative_to(folder).parts
        variety, specimen = (_variety(first), shown(below[0])) if below else (None, None)
        if not is_image_file(path):
            try:
                examples += _examples(path, read(path), variety, specimen)
            except NoSpectra as error:
                dataset.notes.append(f"left out {error}")
        elif variety is None:
            dataset.notes.append(f"left out {path}: it is in no variety's folder")
        elif path.suffix.lower() in UNREAD_SUFFIXES:
            dataset.notes.append(f"left out {path}: its format is not read; save it as JPEG or PNG")
        else:
            picture = Picture(partial(read_image_file, path), shown(path))
            examples.append(Example(picture, variety, specimen, picture.name))
    if not examples:
        cause = "".join(f" ({note})" for note in dataset.notes[-1:])
        raise BadInput(f"{folder}: found no training data{cause}; lay it out as {_LAYOUT}")
    if {name_key(example.variety) for example in examples} <= _SPLITS:
        part = folder / examples[-1].variety
        raise BadInput(f"{folder} holds splits of a data set, not varieties; give one, as {part}")
    dataset.examples += examples


def _variety(folder_name: str) -> str:
    """
    >>> _variety("golden_storm"), _variety("Rosa_do_Monte"), _variety("marble")
    ('Golden Storm', 'Rosa do Monte', 'marble')
    """
    name = normalise_name(folder_name.replace("_", " ")) or folder_name
    if "_" in folder_name and name.islower():
        name = capwords(name)
    return check_text("a variety's folder name", name)


def _examples(
    path: Path, spectra: Iterable[NamedSpectrum], variety: str | None, specimen: str | None
) -> Iterator[Example]:
    """The file's own columns outrank the `variety` and `specimen` that its folders give."""
    for number, spectrum in enumerate(spectra, 1):
        if not (label := spectrum.label or variety):
            raise BadInput(
                f"{path}: spectrum {number} ({spectrum.name}) has no variety; fill in a `label` "
                "or `variety` column, or put the file in a folder named for its variety"
            )
        name = f"{shown(path)}:{spectrum.name}"
        yield Example(spectrum.curve(), label, spectrum.specimen or specimen, name)
