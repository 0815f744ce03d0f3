"""A trained model. It scores single measurements; `fusion.fuse` makes verdicts of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slabtrace.errors import BadInput
from slabtrace.verdicts import Score
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import Card, KindCard
from slabtrace_models.calibration.conditions import find_condition
from slabtrace_models.calibration.evidence import EvidenceScale
from slabtrace_models.data.arrays import Floats
from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_models.spectra.grid import Grid, SpectraPrior, evidence_weights, resample
from slabtrace_models.spectra.predictors import SpectralRanker
from slabtrace_models.vision.ranker import ImageRanker

if TYPE_CHECKING:
    from slabtrace_models.segmentation.piece import Piece
    from slabtrace_models.vision.method import ImageMethod

# Small enough that a batch's kernel matrix stays in the processor's cache.
BATCH = 128
NO_FRAMES = "the model was trained without images"


class SpectraPart(Struct, frozen=True):
    """`probes` are a few inputs, whose outputs a model file records and checks on loading."""

    ranker: SpectralRanker
    scale: EvidenceScale
    probes: Floats
    wavelengths_nm: Grid
    usual: SpectraPrior | None = None


class FramesPart(Struct, frozen=True):
    ranker: ImageRanker
    scale: EvidenceScale
    probes: Floats
    extractor: str


@dataclass(frozen=True)
class SuspectLabel:
    """A training example that, held out, clearly passed for `resembles`."""

    example: Example
    resembles: str
    left_out: bool


@dataclass(frozen=True)
class Model:
    """`doubts` come from training, and are not kept in the model file."""

    card: Card
    spectra: SpectraPart | None = None
    frames: FramesPart | None = None
    doubts: list[SuspectLabel] = field(default_factory=list)

    @property
    def version(self) -> str:
        return self.card.version

    def score_curves(self, curves: Sequence[Curve]) -> list[Score]:
        """A Score for each curve, in order. One that cannot be scored gives the reason."""
        part, kind = self.spectra, self.card.spectra
        if part is None or kind is None:
            return [Score(self.version, unscored="the model was trained without spectra")] * len(
                curves
            )
        scores = []
        for start in range(0, len(curves), BATCH):
            batch = curves[start : start + BATCH]
            reflectance, refused = resample(part.wavelengths_nm, batch, part.usual)
            states = [(curve.finish, curve.wet, curve.specular) for curve in batch]
            known = {state: _tag(kind, *state) for state in set(states)}
            tags = [refused.get(row) or known[state] for row, state in enumerate(states)]
            scores += self._score(
                part, reflectance, tags, evidence_weights(part.wavelengths_nm, batch)
            )
        return scores

    def score_pictures(self, pictures: Sequence[Picture]) -> list[Score]:
        """As `score_curves`. A damaged image raises BadInput; a blank one is unscored."""
        return [self.score_piece(picture) for picture in pictures]

    def score_piece(self, picture: Picture, piece: "Piece | None" = None) -> Score:
        """The score of one piece in a picture, by default the largest."""
        from slabtrace_models.vision.method import BlankFrame, photo_advice

        part, kind = self.frames, self.card.frames
        if part is None or kind is None:
            return Score(self.version, unscored=NO_FRAMES)
        tag = _tag(kind, picture.finish, picture.wet, None)
        if isinstance(tag, str):
            return Score(self.version, unscored=tag)
        data = picture.read()
        try:
            features = self.image_method.describe(data, piece)
        except BlankFrame as blank:
            return Score(self.version, unscored=str(blank))
        (score,) = self._score(part, features[None], [tag])
        return replace(score, advice=piece.advice if piece else photo_advice(data))

    def check_ready(self) -> None:
        """Raises WeightsMissing unless the weights that pictures need are sound, once fetched."""
        from slabtrace_models.backbones.weights import check_weights

        for name in self.image_method.backbones if self.frames else ():
            check_weights(name)

    @cached_property
    def image_method(self) -> "ImageMethod":
        from slabtrace_models.vision.methods import image_method

        if self.card.frames is None:
            raise BadInput(NO_FRAMES)
        return image_method(self.card.frames.method)

    def _score(
        self,
        part: SpectraPart | FramesPart,
        features: Floats,
        tags: list[int | str],
        weights: Floats | None = None,
    ) -> list[Score]:
        """`tags` holds, for each row, its evidence tag or the reason for no score."""
        if not isfinite(np.vdot(features, features)):
            finite = np.asarray(np.isfinite(features).all(axis=1))
            features = np.where(finite[:, None], features, 0)
            reason = "the measurement holds a value that is not a finite number"
            tags = [tag if sound else reason for tag, sound in zip(tags, finite, strict=True)]
        scores, novelty = part.ranker.scores_and_novelty(features)
        rows = part.scale.evidence(scores if weights is None else scores * weights, novelty)
        if any(tags):
            rows[:, -1] = [0 if isinstance(tag, str) else tag for tag in tags]
        version = self.version
        return [
            Score(version, unscored=tag) if isinstance(tag, str) else Score(version, data)
            for tag, data in zip(tags, evidence.split(rows), strict=True)
        ]


def _tag(kind: KindCard, finish: str | None, wet: bool, specular: str | None) -> int | str:
    if specular and kind.specular and specular != kind.specular:
        return f"the reading is {specular}, and the model was trained on {kind.specular}"
    condition = find_condition(kind, finish, wet)
    if isinstance(condition, str):
        return condition
    return evidence.tag(condition, None if kind.specular else specular)
