"""Gives measurements their colour, size and scores."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from slabtrace.errors import Unavailable
from slabtrace.storage.facts import Fact, Photo
from slabtrace.storage.file_store import FileStore
from slabtrace.verdicts import Score
from slabtrace_models.data.colorimetry import lab
from slabtrace_models.data.images import decode_image
from slabtrace_models.data.samples import Curve, Picture
from slabtrace_models.inference.model import Model
from slabtrace_models.segmentation.advice import GLARE
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_models.segmentation.shade import camera_lab
from slabtrace_models.segmentation.size import measure
from slabtrace_stream.pipeline.curves import by_grid
from slabtrace_stream.retry import isolate_failures

_SHADE_PX = 800
_log = logging.getLogger(__name__)


def colour_readings(facts: Sequence[Fact]) -> None:
    for group, grid, rows in by_grid(facts):
        if (colours := lab(grid, rows)) is not None:
            hundredths = np.rint(colours * 100).astype(int).tolist()
            for (fact, _), colour in zip(group, hundredths, strict=True):
                fact.lab_100 = tuple(colour)


def inspect_photos(store: FileStore, facts: Sequence[Fact]) -> None:
    """Notes on each photo what needs no model: advice, edges, and a scan's size and shade."""

    def inspect(some: Sequence[Fact]) -> None:
        for fact in some:
            if isinstance(photo := fact.message, Photo):
                _inspect(fact, store.get(photo.image), photo.mm_per_pixel)

    def pass_over(fact: Fact, error: Exception) -> None:
        _log.warning("The frame %s could not be inspected: %s", fact.message.id, error)

    isolate_failures(facts, inspect, pass_over)


def _inspect(fact: Fact, data: bytes, mm_per_pixel: float | None) -> None:
    """With several pieces in view, the largest may be a neighbour, so it gives no size or shade."""
    scene = read_scene(data)
    fact.advice = scene.advice
    if not scene.pieces:
        return
    piece = scene.pieces[0]
    fact.edges_seen = piece.edges_seen
    if mm_per_pixel and len(scene.pieces) == 1:
        fact.geometry = measure(piece, mm_per_pixel)
        if piece.advice != GLARE and (colour := camera_lab(piece, decode_image(data, _SHADE_PX))):
            lightness, a, b = (round(100 * value) for value in colour)
            fact.lab_100 = lightness, a, b


def score_readings(model: Model, facts: Sequence[Fact]) -> None:
    def score(some: Sequence[Fact]) -> None:
        for group, grid, rows in by_grid(some):
            curves = [
                Curve(grid, row, reading.specular, reading.finish, reading.wet)
                for (_, reading), row in zip(group, rows, strict=True)
            ]
            for (fact, _), result in zip(group, model.score_curves(curves), strict=True):
                fact.score = result

    isolate_failures(facts, score, partial(leave_unscored, model))


def score_photo(model: Model, store: FileStore, fact: Fact, photo: Photo) -> None:
    """Where the backbone cannot be had now, the photo is left for the next round of judging."""

    def score(_: object) -> None:
        fact.score = model.score_pictures([picture_of(photo, store)])[0]

    try:
        isolate_failures([fact], score, partial(leave_unscored, model))
    except Unavailable as error:
        _log.warning("A frame of %s waits for its score: %s", photo.slab, error)


def picture_of(photo: Photo, store: FileStore) -> Picture:
    return Picture(
        partial(store.get, photo.image),
        name=photo.slab,
        finish=photo.finish,
        wet=photo.wet,
        mm_per_pixel=photo.mm_per_pixel,
        sha256=photo.image,
    )


def leave_unscored(model: Model, fact: Fact, error: Exception) -> None:
    fact.score = Score(model.version, unscored=f"scoring failed: {error}")
