"""Says what an uploaded piece is, and records nothing. The first upload loads the model."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.records import Lab, Place
from slabtrace.storage.file_store import FileStore
from slabtrace.verdicts import Verdict
from slabtrace_app.web.services.uploads import Identification, ModelVerdict, Upload
from slabtrace_models.data import colorimetry
from slabtrace_models.data.images import check_image, is_image_file
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.inference.identification import Sample, score_samples, verdict_on
from slabtrace_models.readers import parse_spectra
from slabtrace_stream.fingerprints.finder import Finder
from slabtrace_stream.pipeline.model_registry import LiveModel, live_version

MOST_SPECTRA = 200
_RANKS = 5


class Identifier:
    def __init__(self, client: Client, store: FileStore) -> None:
        self._client = client
        self._model = LiveModel(client.redis, store)
        self._finder = Finder(client.redis, store)
        self._turn = threading.Lock()

    def identify(self, uploads: Sequence[Upload], finish: str | None, wet: bool) -> Identification:
        """The uploads count as looks at one stone."""
        with self._turn:
            named = [pair for upload in uploads for pair in _samples(upload)]
            if len(named) > MOST_SPECTRA:
                raise BadInput(f"{len(named):,} spectra are too many: the limit is {MOST_SPECTRA}")
            samples = [replace(s, finish=finish or s.finish, wet=wet or s.wet) for _, s in named]
            version, together, singly = self._verdicts(samples)
            place = self._place(samples)
        return Identification(
            parent=self._client.record(place.slab) if place else None,
            place=place,
            model=version,
            verdict=_opinion("all inputs", together),
            inputs=[_opinion(name, one) for (name, _), one in zip(named, singly, strict=True)],
            lab=_shade(samples),
        )

    def _verdicts(self, samples: Sequence[Sample]) -> tuple[str | None, Verdict, list[Verdict]]:
        model = self._model.get(live_version(self._client.redis))
        if model is None:
            nothing = Verdict(reasons=["There is no model yet"])
            return None, nothing, [nothing] * len(samples)
        scored = list(zip(samples, score_samples(model, samples), strict=True))
        singly = [verdict_on(model, [one]) for one in scored]
        if len(sure := {one.variety for one in singly if one.variety}) > 1:
            reason = f"These are not all of one stone: they measure as {', '.join(sorted(sure))}"
            return model.version, Verdict(reasons=[reason]), singly
        return model.version, verdict_on(model, scored), singly

    def _place(self, samples: Sequence[Sample]) -> Place | None:
        """Photos that point to different slabs name none."""
        photos = (sample.read() for sample in samples if isinstance(sample, Picture))
        places = [place for photo in photos if (place := self._finder.find(photo))]
        return places[0] if len({place.slab for place in places}) == 1 else None


def _samples(upload: Upload) -> list[tuple[str, Sample]]:
    """By content where the name does not tell, as with a camera's or a script's upload."""
    name, data = upload
    try:
        check_image(data)
    except BadInput as error:
        if is_image_file(Path(name)):
            raise BadInput(f"{name}: {error}") from None
        return [(f"{name}: {one.name}", one.curve()) for one in parse_spectra(data, name)]
    return [(name, Picture(data, name))]


def _opinion(name: str, verdict: Verdict) -> ModelVerdict:
    return ModelVerdict(
        input=name,
        status=verdict.status,
        variety=verdict.variety,
        confidence=verdict.confidence,
        ranking=verdict.ranking[:_RANKS],
        reasons=verdict.reasons,
    )


def _shade(samples: Sequence[Sample]) -> Lab | None:
    curves = (sample for sample in samples if isinstance(sample, Curve))
    labs = (colorimetry.lab(curve.wavelengths_nm, curve.reflectance) for curve in curves)
    if not (known := [lab for lab in labs if lab is not None]):
        return None
    lightness, a, b = (round(fmean(axis), 2) for axis in zip(*known, strict=True))
    return lightness, a, b
