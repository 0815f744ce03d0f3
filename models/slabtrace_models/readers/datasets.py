"""Training data from tables, folders of spectra files and folders of images."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from slabtrace.errors import BadInput
from slabtrace.messages import check_text
from slabtrace.names import name_key, normalise_name
from slabtrace_models.data.folders import visible_files
from slabtrace_models.data.images import UNREAD_SUFFIXES, is_image_file, read_image_file
from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.readers import NoSpectra, Scale, is_spectra_file, read_spectra

_LAYOUT = "DIR/<variety>/*.jpg or DIR/<variety>/<specimen>/*.jpg"
_SPLITS = {"train", "training", "test", "val", "valid", "validation"}


@dataclass
class Dataset:
    """`notes` says what was left out, and what makes scores on this data less sure."""

    examples: list[Example] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load_dataset(paths: Iterable[Path], scale: Scale | None = None) -> Dataset:
    """Images are not read until they are needed. A file named twice counts once."""
    dataset = Dataset()
    for path in {path.resolve(): path for path in paths}.values():
        if path.is_dir():
            _add_folder(dataset, path, scale)
        elif is_image_file(path):
            raise BadInput(f"{path}: an image's variety comes from its folder; give {_LAYOUT}")
        else:
            dataset.examples += _spectra(path, scale, None, None)
    _unify_specimens(dataset.examples)
    if alone := sum(example.specimen is None for example in dataset.examples):
        dataset.notes.append(
            f"{alone} spectra have no `specimen`, so each counts as a stone of its own; "
            "if several are of one stone, held-out scores will be too good"
        )
    return dataset


def data_files(folder: Path) -> list[Path]:
    """The images and spectra files in a folder and in all visible folders below it, sorted."""
    found = [path for path in visible_files(folder) if is_image_file(path) or is_spectra_file(path)]
    if not found:
        raise BadInput(f"{folder}: the folder holds no images and no spectra files")
    return found


def _unify_specimens(examples: Iterable[Example]) -> None:
    """Names that differ in letter case or spacing alone all take the first spelling."""
    specimens: dict[str, str] = {}
    for example in examples:
        if example.specimen is not None:
            example.specimen = specimens.setdefault(name_key(example.specimen), example.specimen)


def shown(path: Path | str) -> str:
    """A file's name as text, though its bytes may be no UTF-8."""
    return os.fsencode(path).decode(errors="replace")


def _add_folder(dataset: Dataset, folder: Path, scale: Scale | None) -> None:
    examples: list[Example] = []
    for path in data_files(folder):
        first, *below = path.relative_to(folder).parts
        variety, specimen = (_variety(first), shown(below[0])) if below else (None, None)
        if is_spectra_file(path):
            try:
                examples += _spectra(path, scale, variety, specimen)
            except NoSpectra:
                dataset.notes.append(f"left out {path}: it holds no spectra")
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
    return check_text("a variety's folder name", normalise_name(folder_name))


def _spectra(
    path: Path, scale: Scale | None, variety: str | None, specimen: str | None
) -> Iterator[Example]:
    """The file's own columns outrank the `variety` and `specimen` that its folders give."""
    for number, spectrum in enumerate(read_spectra(path, scale), 1):
        if not (label := spectrum.label or variety):
            raise BadInput(
                f"{path}: spectrum {number} ({spectrum.name}) has no variety; fill in a `label` "
                "or `variety` column, or put the file in a folder named for its variety"
            )
        name = f"{shown(path)}:{spectrum.name}"
        yield Example(spectrum.curve(), label, spectrum.specimen or specimen, name)
