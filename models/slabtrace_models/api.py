"""The functions that `slabtrace_models` exports. Each does what the command of its name does."""

import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from slabtrace.verdicts import Verdict
from slabtrace_models.data.images import read_image_file
from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_models.fingerprints.folder import FolderGallery, piece_files
from slabtrace_models.fingerprints.parents import Match
from slabtrace_models.inference import identification, modelfile
from slabtrace_models.inference.identification import PieceVerdict, Sample
from slabtrace_models.inference.model import Model
from slabtrace_models.readers import Scale
from slabtrace_models.readers.datasets import load_dataset

StrPath = str | os.PathLike[str]


def read(path: StrPath, *, scale: str | None = None, encoding: str | None = None) -> list[Sample]:
    """A file's spectra, or its photo. `scale` is "percent" or "fraction", where it is ambiguous."""
    named = identification.read_samples(Path(path), _scale(scale), encoding)
    return [sample for _, sample in named]


def train(
    *data: StrPath | Example,
    method: str | Sequence[str] = "auto",
    scale: str | None = None,
    encoding: str | None = None,
) -> Model:
    """Learns from labelled tables, folders and examples. Warns of each input that it leaves out."""
    from slabtrace_models.training import fit  # loads scikit-learn, which inference does not need

    examples = [each for each in data if isinstance(each, Example)]
    if paths := [Path(each) for each in data if not isinstance(each, Example)]:
        dataset = load_dataset(paths, _scale(scale), encoding)
        examples += dataset.examples
        for note in dataset.notes:
            warnings.warn(note, stacklevel=2)
    return fit.train(examples, method)


def save(model: Model, path: StrPath) -> None:
    modelfile.save(model, Path(path))


def load(path: StrPath) -> Model:
    return modelfile.load(Path(path))


def identify(model: Model, *stone: StrPath | Sample) -> Verdict:
    """One verdict from files and samples that are all of one stone."""
    samples = [
        sample
        for each in stone
        for sample in ([each] if isinstance(each, Curve | Picture) else read(each))
    ]
    scores = identification.score_samples(model, samples)
    return identification.verdict_on(model, list(zip(samples, scores, strict=True)))


def identify_pieces(model: Model, photo: StrPath) -> list[PieceVerdict]:
    """A verdict on each piece in a photo, largest first."""
    picture = Picture(read_image_file(Path(photo)), str(photo))
    (score,) = identification.score_samples(model, [picture])
    return identification.piece_verdicts(model, picture, score)


def match(*photos: StrPath, among: StrPath) -> list[list[Match]]:
    """For each photo, where its pieces lie on the slab photos in a folder, largest piece first."""
    paths = piece_files([Path(photo) for photo in photos])
    gallery = FolderGallery(Path(among))
    return [gallery.find_pieces(read_image_file(path)) for path in paths]


def _scale(name: str | None) -> Scale | None:
    return None if name is None else Scale(name)
