"""Verdicts on files and samples, with no plant server."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from slabtrace.errors import BadInput
from slabtrace.verdicts import Score, Verdict
from slabtrace_models.data.images import check_image, is_image_file, read_image_file
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.inference.model import Model
from slabtrace_models.readers import Scale, read_spectra
from slabtrace_models.readers.datasets import shown

Sample = Curve | Picture
Scored = tuple[Sample, Score]


def score_file(model: Model, path: Path, scale: Scale | None = None) -> list[tuple[str, Scored]]:
    """An image under its path, or each of a file's spectra as `path:name`."""
    names, samples = zip(*_samples_in(path, scale), strict=True)
    scored = zip(samples, score_samples(model, samples), strict=True)
    return list(zip(names, scored, strict=True))


def _samples_in(path: Path, scale: Scale | None) -> list[tuple[str, Sample]]:
    name = shown(path)
    if is_image_file(path):
        return [(name, Picture(read_image_file(path), name))]
    return [
        (f"{name}:{one.name}" + (f" ({one.specular})" if one.specular else ""), one.curve())
        for one in read_spectra(path, scale)
    ]


def score_samples(model: Model, samples: Sequence[Sample]) -> list[Score]:
    """In the samples' order, though curves are scored as one batch."""
    curves = iter(model.score_curves([one for one in samples if isinstance(one, Curve)]))
    return [next(curves) if isinstance(one, Curve) else _score(model, one) for one in samples]


def _score(model: Model, picture: Picture) -> Score:
    data = picture.read()
    try:
        if model.frames is None:
            check_image(data)  # such a model never looks, and a damaged file must still be refused
        return model.score_pictures([replace(picture, data=data)])[0]
    except BadInput as error:
        raise BadInput(f"{picture.name}: {error}") from None


def verdict_on(model: Model, scored: Sequence[Scored]) -> Verdict:
    """What the samples say together, as looks at one stone."""
    spectra = [score for sample, score in scored if isinstance(sample, Curve)]
    frames = [score for sample, score in scored if isinstance(sample, Picture)]
    return fuse(model.card, spectra, frames)
