"""Identifies uploaded photos and spectra, and records nothing. The first upload loads the model."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.records import Lab
from slabtrace.storage.file_store import FileStore
from slabtrace.verdicts import Score, Verdict
from slabtrace_app.web.services.uploads import (
    Identification,
    InputAnswer,
    ModelVerdict,
    PieceAnswer,
    Upload,
)
from slabtrace_models.data import colorimetry
from slabtrace_models.data.images import check_image, is_image_file
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.fingerprints.parents import Match
from slabtrace_models.inference.identification import (
    Sample,
    piece_verdicts,
    score_samples,
    verdict_fields,
    verdict_on,
)
from slabtrace_models.inference.model import Model
from slabtrace_models.readers import Scale, parse_spectra
from slabtrace_models.segmentation.polygons import as_points
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.pipeline.model_registry import LiveModel, live_version

MAX_SPECTRA = 200
_RANKS = 5
_NO_MODEL = Verdict(reasons=["There is no model yet"])


class _Input(NamedTuple):
    name: str
    upload: int
    sample: Sample


class Identifier:
    def __init__(self, client: Client, store: FileStore) -> None:
        self._client = client
        self._model = LiveModel(client.redis, store)
        self._finder = Finder(client.redis, store)
        self._lock = threading.Lock()

    def identify(
        self, uploads: Sequence[Upload], finish: str | None, wet: bool, scale: Scale | None = None
    ) -> Identification:
        """An answer for each spectrum, each photo and each piece, and one for all together."""
        skipped: list[BadInput] = []
        with self._lock:
            inputs = [
                _Input(name, number, replace(one, finish=finish or one.finish, wet=wet or one.wet))
                for number, upload in enumerate(uploads)
                for name, one in _samples(upload, scale, skipped.append)
            ]
            if len(inputs) > MAX_SPECTRA:
                raise BadInput(f"{len(inputs):,} spectra are too many: the limit is {MAX_SPECTRA}")
            samples = [one.sample for one in inputs]
            model = self._model.get(live_version(self._client.redis))
            scores = score_samples(model, samples) if model else [Score("")] * len(samples)
            answered = [self._answer(model, *pair) for pair in zip(inputs, scores, strict=True)]
        answers = [answer for answer, _ in answered]
        placed = [answer for answer in answers if answer.place]
        agreed = placed[0] if len({one.place.slab for one in placed if one.place}) == 1 else None
        together = (
            verdict_on(model, list(zip(samples, scores, strict=True))) if model else _NO_MODEL
        )
        if len(sure := {answer.variety for answer in answers if answer.variety}) > 1:
            reason = f"These are not all of one stone: they measure as {', '.join(sorted(sure))}"
            together = Verdict(reasons=[reason])
        return Identification(
            parent=agreed.parent if agreed else None,
            place=agreed.place if agreed else None,
            model=model.version if model else None,
            verdict=ModelVerdict(**_verdict_fields("all inputs", together)),
            inputs=answers,
            pieces=[piece for _, pieces in answered for piece in pieces],
            skipped=list(map(str, skipped)),
            lab=_shade(samples),
        )

    def _answer(
        self, model: Model | None, given: _Input, score: Score
    ) -> tuple[InputAnswer, list[PieceAnswer]]:
        name, upload, sample = given
        verdict = verdict_on(model, [(sample, score)]) if model else _NO_MODEL
        if isinstance(sample, Curve):
            return InputAnswer(**_verdict_fields(name, verdict)), []
        data = sample.read()
        scene, matches = read_scene(data), self._finder.find_pieces(data)
        pieces = scene.pieces_given(matches[0].place is not None)
        verdicts = [verdict] * len(pieces)
        if model and scene.pieces:
            verdicts = [one.verdict for one in piece_verdicts(model, sample, score)]
        answers = [
            PieceAnswer(
                **self._fields(name, one, match, piece.advice),
                upload=upload,
                outline=as_points(piece.outline),
                holes=list(map(as_points, piece.holes)),
                photo_size=scene.size,
            )
            for piece, one, match in zip(pieces, verdicts, matches, strict=False)
        ]
        advice = pieces[0].advice if pieces else scene.advice
        return InputAnswer(**self._fields(name, verdict, matches[0], advice)), answers

    def _fields(
        self, name: str, verdict: Verdict, match: Match, advice: str | None
    ) -> dict[str, Any]:
        return _verdict_fields(name, verdict) | {
            "reasons": [*verdict.reasons, *filter(None, [match.reason])],
            "advice": advice,
            "parent": self._client.record(match.place.slab) if match.place else None,
            "place": match.place,
        }


def _samples(
    upload: Upload, scale: Scale | None, on_bad_record: Callable[[BadInput], None]
) -> list[tuple[str, Sample]]:
    """By content where the name does not tell, as with a camera's or a script's upload."""
    name, data = upload
    try:
        check_image(data)
    except BadInput as error:
        if is_image_file(Path(name)):
            raise BadInput(f"{name}: {error}") from None
        spectra = parse_spectra(data, name, scale, None, on_bad_record)
        return [(f"{name}: {one.name}", one.curve()) for one in spectra]
    return [(name, Picture(data, name))]


def _verdict_fields(name: str, verdict: Verdict) -> dict[str, Any]:
    return {"input": name, **verdict_fields(verdict), "ranking": verdict.ranking[:_RANKS]}


def _shade(samples: Sequence[Sample]) -> Lab | None:
    curves = (sample for sample in samples if isinstance(sample, Curve))
    labs = (colorimetry.lab(curve.wavelengths_nm, curve.reflectance) for curve in curves)
    if not (known := [lab for lab in labs if lab is not None]):
        return None
    lightness, a, b = (round(fmean(axis), 2) for axis in zip(*known, strict=True))
    return lightness, a, b
