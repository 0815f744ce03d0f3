"""From labelled examples to a calibrated model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from slabtrace.errors import BadInput
from slabtrace_models import calibration, joint
from slabtrace_models.advice import advise
from slabtrace_models.arrays import Flags, Floats, Ints
from slabtrace_models.calibration import Looks
from slabtrace_models.card import Card, Joint, KindCard
from slabtrace_models.evidence import Scale
from slabtrace_models.folds import specimen_folds, stranger_folds
from slabtrace_models.lessons import FramesLesson, Progress, SpectraLesson, one_spelling, some
from slabtrace_models.model import Doubt, FramesPart, Model, SpectraPart
from slabtrace_models.modelfile import versioned
from slabtrace_models.samples import Curve, Example, Picture
from slabtrace_models.spectra.grid import fit_usual
from slabtrace_models.spectra.methods import METHODS

AnyLesson = SpectraLesson | FramesLesson

STRANGER_FOLDS = 5
PROBES = 4
# Doubted labels are dropped only when the rest are this good, so a hard case is not taken for one.
CLEAN_ACCURACY = 0.97
MAX_DROPPED = 0.15


@dataclass(frozen=True)
class _Studied:
    rows: Ints
    scale: Scale
    kind: KindCard
    advice: list[str]
    doubts: list[Doubt]
    held_out: joint.BySpecimen


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """On a busy machine, threads that wait for each other made training twenty times as slow."""
    with threadpool_limits(1, "blas"):
        yield


@_one_blas_thread()
def train(
    examples: Sequence[Example],
    method: str | Sequence[str] = "auto",
    progress: Progress | None = None,
) -> Model:
    """Trains on spectra, pictures or both.

    `method` names one method, or one for each kind; a kind without one gets `auto`.
    `progress` is called with what is being done, the steps done and the steps in all.
    """
    progress = progress or _quiet
    spectra = frames = None
    studied: dict[str, _Studied] = {}
    for lesson in _lessons(examples, method, progress):
        done = studied[lesson.noun] = _study(lesson, progress)
        rows, labels = done.rows, lesson.labels[done.rows]
        probes = lesson.features[rows[np.linspace(0, len(rows) - 1, PROBES).astype(int)]]
        if isinstance(lesson, SpectraLesson):
            usual = fit_usual(lesson.features[rows])
            spectra = SpectraPart(lesson.fit(rows, labels), done.scale, probes, lesson.grid, usual)
        else:
            extractor = lesson.image_method.extractor
            frames = FramesPart(lesson.fit(rows, labels), done.scale, probes, extractor)
    card = Card(
        version="",
        varieties=sorted({name for done in studied.values() for name in done.kind.varieties}),
        spectra=studied[SpectraLesson.noun].kind if spectra else None,
        frames=studied[FramesLesson.noun].kind if frames else None,
        joint=_joint(studied),
        advice=[line for done in studied.values() for line in done.advice],
    )
    doubts = [doubt for done in studied.values() for doubt in done.doubts]
    return versioned(Model(card, spectra, frames, doubts))


def rank(
    examples: Sequence[Example], samples: Sequence[Curve | Picture], method: str = "auto"
) -> tuple[list[str], Floats]:
    """The varieties and raw scores [samples, varieties], from one fit with no calibration.

    Examples and samples are all of one kind. A sample that cannot be scored has a row of NaN.
    """
    (lesson,) = _lessons(examples, method, _quiet)
    features, refused = lesson.features_of(samples)
    ranker = lesson.fit(np.arange(len(lesson.labels)), lesson.labels)
    scores = ranker.look(features)[0]
    scores[refused] = np.nan
    return lesson.varieties, scores


def _joint(studied: dict[str, _Studied]) -> Joint | None:
    spectra, frames = studied.get(SpectraLesson.noun), studied.get(FramesLesson.noun)
    if spectra and frames and spectra.kind.varieties == frames.kind.varieties:
        return joint.fit_joint(spectra.kind, spectra.held_out, frames.held_out)
    return None


def _quiet(doing: str, done: int, total: int) -> None:
    pass


def _lessons(
    examples: Sequence[Example], method: str | Sequence[str], progress: Progress
) -> list[AnyLesson]:
    if not examples:
        raise BadInput("there is nothing to train on: no labelled spectra or images")
    examples = one_spelling(examples)
    curves = [example for example in examples if isinstance(example.sample, Curve)]
    pictures = [example for example in examples if isinstance(example.sample, Picture)]
    names = {method} if isinstance(method, str) else set(method)
    names.discard("auto")
    # With one kind of data every name is meant for it, and a wrong one gets that kind's list.
    for_spectra = {name for name in names if curves and (name in METHODS or not pictures)}
    for_frames = names - for_spectra
    for chosen in (for_spectra, for_frames):
        if len(chosen) > 1:
            raise BadInput(f"give one method for each kind of data, not {some(sorted(chosen))}")
    lessons: list[AnyLesson] = []
    if curves:
        lessons.append(SpectraLesson(curves, min(for_spectra, default="auto")))
    if pictures:
        lessons.append(FramesLesson(pictures, min(for_frames, default="auto"), progress))
    return lessons


def _study(lesson: AnyLesson, progress: Progress) -> _Studied:
    """Finds how far the lesson's method can be trusted, and which examples to fit it on."""
    rows = np.arange(len(lesson.labels))
    tested, known = _hold_out_specimens(lesson, rows, progress)
    doubts = [] if known is None else _doubts(lesson, tested, known)
    if dropped := [row for row, doubt in doubts if doubt.left_out]:
        rows = np.setdiff1d(rows, dropped)
        lesson.notes.append(
            f"{len(dropped)} {lesson.noun} are left out, because they clearly pass for another "
            f"variety. Check the labels of {some([_name(doubt) for _, doubt in doubts])}."
        )
        tested, known = _hold_out_specimens(lesson, rows, progress)
    if known is None:
        own = lesson.fit(rows, lesson.labels[rows]).look(lesson.features[rows])
        fitted = calibration.uncalibrated(Looks(*own, lesson.labels[rows], lesson.specimens[rows]))
    else:
        fitted = calibration.calibrate(known, _hold_out_varieties(lesson, rows, progress))
    kind = KindCard(
        method=lesson.method,
        varieties=lesson.varieties,
        examples=len(rows),
        specimens=len(np.unique(lesson.specimens[rows])),
        conditions=lesson.conditions,
        calibration=fitted[1],
        held_out=fitted[2],
        specular=lesson.specular if isinstance(lesson, SpectraLesson) else None,
        range_nm=(lesson.grid[0], lesson.grid[-1]) if isinstance(lesson, SpectraLesson) else None,
    )
    held_out: joint.BySpecimen = {}
    if known is not None:
        said = fitted[0].evidence(known.scores, known.novelty)
        held_out = joint.by_specimen([lesson.examples[row] for row in tested], said)
    advice = advise(lesson, kind, known)
    return _Studied(rows, fitted[0], kind, advice, [d for _, d in doubts], held_out)


def _hold_out_specimens(
    lesson: AnyLesson, rows: Ints, progress: Progress
) -> tuple[Ints, Looks | None]:
    folds = list(specimen_folds(lesson.labels[rows], lesson.specimens[rows], lesson.folds))
    return _hold_out(lesson, rows, folds, progress, f"Testing on held-out {lesson.noun}")


def _hold_out_varieties(lesson: AnyLesson, rows: Ints, progress: Progress) -> Looks | None:
    folds = list(stranger_folds(lesson.labels[rows], STRANGER_FOLDS))
    return _hold_out(lesson, rows, folds, progress, "Testing on held-out varieties")[1]


def _hold_out(
    lesson: AnyLesson, rows: Ints, folds: list[Flags], progress: Progress, doing: str
) -> tuple[Ints, Looks | None]:
    """The rows that were held out, and what a ranker fitted on the others made of them."""
    if not folds:
        return rows[:0], None
    tested = np.concatenate([rows[held] for held in folds])
    scores, novelty = [], []
    for done, held in enumerate(folds):
        progress(doing, done, len(folds))
        classes, labels = np.unique(lesson.labels[rows[~held]], return_inverse=True)
        own, new = lesson.fit(rows[~held], labels).look(lesson.features[rows[held]])
        scores.append(np.full((len(own), len(lesson.varieties)), -1e30))
        scores[-1][:, classes] = own
        novelty.append(new)
    progress(doing, len(folds), len(folds))
    return tested, Looks(
        np.vstack(scores), np.concatenate(novelty), lesson.labels[tested], lesson.specimens[tested]
    )


def _doubts(lesson: AnyLesson, tested: Ints, known: Looks) -> list[tuple[int, Doubt]]:
    doubted, best = calibration.doubted(known), known.scores.argmax(axis=1)
    in_doubt = np.bincount(known.labels, doubted)
    drop = bool(
        doubted.mean() <= MAX_DROPPED
        and (best == known.labels)[~doubted].mean() >= CLEAN_ACCURACY
        and (in_doubt <= np.bincount(known.labels) / 3).all()
    )
    return [
        (row, Doubt(lesson.examples[row], lesson.varieties[resembles], drop))
        for row, resembles in zip(tested[doubted].tolist(), best[doubted], strict=True)
    ]


def _name(doubt: Doubt) -> str:
    return doubt.example.name or doubt.example.specimen or doubt.example.variety
