"""Trains a calibrated model on labelled examples."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from slabtrace.errors import BadInput
from slabtrace_models.calibration import fit, joint
from slabtrace_models.calibration.card import Card, Joint, KindCard
from slabtrace_models.calibration.evidence import EvidenceScale
from slabtrace_models.calibration.fit import HeldOutScores
from slabtrace_models.data.arrays import Flags, Floats, Ints
from slabtrace_models.data.folds import specimen_folds, unseen_class_folds
from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_models.inference.model import FramesPart, Model, SpectraPart, SuspectLabel
from slabtrace_models.inference.modelfile import versioned
from slabtrace_models.spectra.grid import fit_spectra_prior
from slabtrace_models.spectra.methods import METHODS
from slabtrace_models.training.advice import advise
from slabtrace_models.training.training_set import (
    FramesTrainingSet,
    Progress,
    SpectraTrainingSet,
    list_some,
    one_spelling,
)

AnyTrainingSet = SpectraTrainingSet | FramesTrainingSet

STRANGER_FOLDS = 5
PROBES = 4
# Doubted labels are dropped only when the rest are this good, so a hard case is not taken for one.
CLEAN_ACCURACY = 0.97
MAX_DROPPED = 0.15


@dataclass(frozen=True)
class _FittedKind:
    rows: Ints
    scale: EvidenceScale
    kind: KindCard
    advice: list[str]
    doubts: list[SuspectLabel]
    held_out: joint.BySpecimen


class _Tested(NamedTuple):
    """The rows that were held out, their scores, and the scores of their altered copies."""

    rows: Ints
    scores: HeldOutScores | None
    copies: HeldOutScores | None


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
    fitted_kinds: dict[str, _FittedKind] = {}
    for training_set in _training_sets(examples, method, progress):
        done = fitted_kinds[training_set.noun] = _cross_validate(training_set, progress)
        rows, labels = done.rows, training_set.labels[done.rows]
        probes = training_set.features[rows[np.linspace(0, len(rows) - 1, PROBES).astype(int)]]
        if isinstance(training_set, SpectraTrainingSet):
            usual = fit_spectra_prior(training_set.features[rows])
            spectra = SpectraPart(
                training_set.fit(rows, labels), done.scale, probes, training_set.grid, usual
            )
        else:
            extractor = training_set.image_method.extractor
            frames = FramesPart(training_set.fit(rows, labels), done.scale, probes, extractor)
    card = Card(
        version="",
        varieties=sorted({name for done in fitted_kinds.values() for name in done.kind.varieties}),
        spectra=fitted_kinds[SpectraTrainingSet.noun].kind if spectra else None,
        frames=fitted_kinds[FramesTrainingSet.noun].kind if frames else None,
        joint=_joint(fitted_kinds),
        advice=[line for done in fitted_kinds.values() for line in done.advice],
    )
    doubts = [doubt for done in fitted_kinds.values() for doubt in done.doubts]
    return versioned(Model(card, spectra, frames, doubts))


def rank(
    examples: Sequence[Example], samples: Sequence[Curve | Picture], method: str = "auto"
) -> tuple[list[str], Floats]:
    """The varieties and raw scores [samples, varieties], from one fit with no calibration.

    Examples and samples are all of one kind. A sample that cannot be scored has a row of NaN.
    """
    (training_set,) = _training_sets(examples, method, _quiet)
    features, refused = training_set.features_of(samples)
    ranker = training_set.fit(np.arange(len(training_set.labels)), training_set.labels)
    scores = ranker.scores_and_novelty(features)[0]
    scores[refused] = np.nan
    return training_set.varieties, scores


def _joint(fitted_kinds: dict[str, _FittedKind]) -> Joint | None:
    spectra, frames = (
        fitted_kinds.get(SpectraTrainingSet.noun),
        fitted_kinds.get(FramesTrainingSet.noun),
    )
    if spectra and frames and spectra.kind.varieties == frames.kind.varieties:
        return joint.fit_joint(spectra.kind, spectra.held_out, frames.held_out)
    return None


def _quiet(doing: str, done: int, total: int) -> None:
    pass


def _training_sets(
    examples: Sequence[Example], method: str | Sequence[str], progress: Progress
) -> list[AnyTrainingSet]:
    if not examples:
        raise BadInput("there is nothing to train on: no labelled spectra or images")
    examples = one_spelling(examples)
    curves = [example for example in examples if isinstance(example.sample, Curve)]
    pictures = [example for example in examples if isinstance(example.sample, Picture)]
    names = {method} if isinstance(method, str) else set(method)
    names.discard("auto")
    # With one kind of data every name is meant for it, and a wrong one gets that kind's list.
    for_spectra = {name for name in names if curves and (name in METHODS or not pictures)} - {
        "fast"
    }
    for_frames = names - for_spectra
    for chosen in (for_spectra, for_frames):
        if len(chosen) > 1:
            raise BadInput(
                f"give one method for each kind of data, not {list_some(sorted(chosen))}"
            )
    training_sets: list[AnyTrainingSet] = []
    if curves:
        training_sets.append(SpectraTrainingSet(curves, min(for_spectra, default="auto")))
    if pictures:
        training_sets.append(FramesTrainingSet(pictures, min(for_frames, default="auto"), progress))
    return training_sets


def _cross_validate(training_set: AnyTrainingSet, progress: Progress) -> _FittedKind:
    """Finds how far the method can be trusted, and which examples to fit it on."""
    rows = np.arange(len(training_set.labels))
    tested, known, copies = _hold_out_specimens(training_set, rows, progress)
    doubts = [] if known is None else _doubts(training_set, tested, known)
    if dropped := [row for row, doubt in doubts if doubt.left_out]:
        rows = np.setdiff1d(rows, dropped)
        training_set.notes.append(
            f"{len(dropped)} {training_set.noun} are left out, because they clearly pass "
            f"for another variety. Check the labels of "
            f"{list_some([_name(doubt) for _, doubt in doubts])}."
        )
        tested, known, copies = _hold_out_specimens(training_set, rows, progress)
    if known is None:
        own = training_set.fit(rows, training_set.labels[rows]).scores_and_novelty(
            training_set.features[rows]
        )
        fitted = fit.uncalibrated(
            HeldOutScores(*own, training_set.labels[rows], training_set.specimens[rows])
        )
    else:
        fitted = fit.calibrate(
            known, _hold_out_varieties(training_set, rows, progress), copies, training_set.atypical
        )
    kind = KindCard(
        method=training_set.method,
        varieties=training_set.varieties,
        examples=len(rows),
        specimens=len(np.unique(training_set.specimens[rows])),
        conditions=training_set.conditions,
        calibration=fitted[1],
        held_out=fitted[2],
        specular=training_set.specular if isinstance(training_set, SpectraTrainingSet) else None,
        range_nm=(training_set.grid[0], training_set.grid[-1])
        if isinstance(training_set, SpectraTrainingSet)
        else None,
    )
    held_out: joint.BySpecimen = {}
    if known is not None:
        evidence_rows = fitted[0].evidence(known.scores, known.novelty)
        held_out = joint.by_specimen([training_set.examples[row] for row in tested], evidence_rows)
    advice = advise(training_set, kind, known)
    return _FittedKind(rows, fitted[0], kind, advice, [d for _, d in doubts], held_out)


def _hold_out_specimens(training_set: AnyTrainingSet, rows: Ints, progress: Progress) -> _Tested:
    labels, specimens = training_set.labels[rows], training_set.specimens[rows]
    folds = list(specimen_folds(labels, specimens, training_set.folds))
    doing = f"Testing on held-out {training_set.noun}"
    return _hold_out(training_set, rows, folds, progress, doing)


def _hold_out_varieties(
    training_set: AnyTrainingSet, rows: Ints, progress: Progress
) -> HeldOutScores | None:
    folds = list(unseen_class_folds(training_set.labels[rows], STRANGER_FOLDS))
    return _hold_out(training_set, rows, folds, progress, "Testing on held-out varieties").scores


def _hold_out(
    training_set: AnyTrainingSet, rows: Ints, folds: list[Flags], progress: Progress, doing: str
) -> _Tested:
    """Scores each fold's rows, and their copies, by a ranker fitted on the other rows."""
    if not folds:
        return _Tested(rows[:0], None, None)
    parts = []
    for done, held in enumerate(folds):
        progress(doing, done, len(folds))
        classes, labels = np.unique(training_set.labels[rows[~held]], return_inverse=True)
        own = rows[held]
        copies, of_rows = training_set.copies_of(own)
        features = np.concatenate([training_set.features[own], copies])
        some, novelty = training_set.fit(rows[~held], labels).scores_and_novelty(features)
        scores = np.full((len(features), len(training_set.varieties)), -1e30)
        scores[:, classes] = some
        parts.append(
            (np.r_[own, own[of_rows]], np.arange(len(features)) >= len(own), scores, novelty)
        )
    progress(doing, len(folds), len(folds))
    tested, is_copy, scores, novelty = map(np.concatenate, zip(*parts, strict=True))
    columns = scores, novelty, training_set.labels[tested], training_set.specimens[tested]
    originals, altered = (
        HeldOutScores(*(column[chosen] for column in columns)) if chosen.any() else None
        for chosen in (~is_copy, is_copy)
    )
    return _Tested(tested[~is_copy], originals, altered)


def _doubts(
    training_set: AnyTrainingSet, tested: Ints, known: HeldOutScores
) -> list[tuple[int, SuspectLabel]]:
    doubted, best = fit.suspect_labels(known), known.scores.argmax(axis=1)
    in_doubt = np.bincount(known.labels, doubted)
    drop = bool(
        doubted.mean() <= MAX_DROPPED
        and (best == known.labels)[~doubted].mean() >= CLEAN_ACCURACY
        and (in_doubt <= np.bincount(known.labels) / 3).all()
    )
    return [
        (row, SuspectLabel(training_set.examples[row], training_set.varieties[resembles], drop))
        for row, resembles in zip(tested[doubted].tolist(), best[doubted], strict=True)
    ]


def _name(doubt: SuspectLabel) -> str:
    return doubt.example.name or doubt.example.specimen or doubt.example.variety
