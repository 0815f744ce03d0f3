"""Verdicts on files and samples, with no plant server."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from slabtrace.errors import BadInput
from slabtrace.verdicts import Score, Verdict
from slabtrace_models.data.images import check_image, is_image_file, read_image_file
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.inference.model import Model
from slabtrace_models.readers import Scale, read_spectra
from slabtrace_models.readers.datasets import shown
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.scene import read_scene

Sample = Curve | Picture
Scored = tuple[Sample, Score]


class PieceVerdict(NamedTuple):
    piece: Piece
    verdict: Verdict


def read_samples(
    path: Path,
    scale: Scale | None = None,
    encoding: str | None = None,
    on_bad_record: Callable[[BadInput], None] | None = None,
) -> list[tuple[str, Sample]]:
    """An image under its path, or each of a file's spectra as `path:name`."""
    name = shown(path)
    if is_image_file(path):
        return [(name, Picture(read_image_file(path), name))]
    return [
        (f"{name}:{one.name}" + (f" ({one.specular})" if one.specular else ""), one.curve())
        for one in read_spectra(path, scale, encoding, on_bad_record)
    ]


def score_samples(model: Model, samples: Sequence[Sample]) -> list[Score]:
    """In the samples' order, though curves are scored as one batch."""
    curves = iter(model.score_curves([one for one in samples if isinstance(one, Curve)]))
    return [next(curves) if isinstance(one, Curve) else _score(model, one) for one in samples]


def _score(model: Model, picture: Picture) -> Score:
    data = picture.read()
    try:
        if model.frames is None:
            check_image(data)  # such a model reads no image, and a damaged one is still refused
        return model.score_pictures([replace(picture, data=data)])[0]
    except BadInput as error:
        raise BadInput(f"{picture.name}: {error}") from None


def verdict_on(model: Model, scored: Sequence[Scored]) -> Verdict:
    """What the samples say together, as measurements of one stone."""
    spectra = [score for sample, score in scored if isinstance(sample, Curve)]
    frames = [score for sample, score in scored if isinstance(sample, Picture)]
    return fuse(model.card, spectra, frames)


def piece_verdicts(model: Model, picture: Picture, score: Score) -> list[PieceVerdict]:
    """A verdict on each piece in a picture, largest first. `score` is the picture's own."""
    pieces = read_scene(picture.read()).pieces
    scores = [score, *(model.score_piece(picture, piece) for piece in pieces[1:])]
    return [
        PieceVerdict(piece, verdict_on(model, [(picture, one)]))
        for piece, one in zip(pieces, scores, strict=False)
    ]


def verdict_fields(verdict: Verdict) -> dict[str, object]:
    """What an answer shows of a verdict, on the command line and over HTTP."""
    names = "status", "variety", "confidence", "ranking", "reasons"
    return {
        name: getattr(verdict, name) for name in (*names, "shortlist", "settle_with", "typical")
    }
