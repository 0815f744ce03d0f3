"""Conformal thresholds for a verdict, from calibrated evidence on held-out specimens.

The promise: on new stone like the training stone, at least 95% of names are right, the shortlist
holds the truth 95% of the time, and the truth is ruled out at most once in 200 times.

Every specimen has a weight of one, however many measurements it has. The quantiles and the bound
count one more specimen, the next, as the worst case (Vovk et al., 2005; Jin and Candès, 2023).
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from slabtrace_models.calibration.card import MIN_SURE, HeldOut, Thresholds
from slabtrace_models.data.arrays import Flags, Floats, Ints, log_softmax

PROMISE = 0.95
# The risks that are aimed at. They lie inside the promise, since a bound holds only on average.
WRONG_NAMES = 0.038
# The next specimen counts for more than one, since the best of many thresholds is partly luck.
NEXT_WEIGHT = 1.5
FALSE_ALARMS = 0.002
STRANGERS_NAMED = 0.12
# The share of its names that known stone may lose, so that strangers get none. A spectrum is too
# coarse to tell a stranger from its look-alike, so refusing more spectra gains little.
ATYPICAL_SPECTRA, ATYPICAL_FRAMES = 0.02, 0.15
# A variety as probable as this is on the shortlist, however seldom the model errs.
ALWAYS_LISTED = 0.1


@dataclass(frozen=True)
class HeldOutEvidence:
    """Calibrated evidence on held-out stone, a row for each verdict."""

    logits: Floats
    novelty: Floats
    labels: Ints
    specimens: Ints

    def times(self, gain: float) -> "HeldOutEvidence":
        return replace(self, logits=self.logits * gain)

    def floored(self, floors: dict[int, dict[int, float]]) -> "HeldOutEvidence":
        logits = self.logits - self.logits.max(axis=1, keepdims=True)
        lowest = np.full((logits.shape[1],) * 2, -np.inf)
        for best, others in floors.items():
            lowest[best, list(others)] = list(others.values())
        return replace(self, logits=np.maximum(logits, lowest[self.best]))

    @cached_property
    def weights(self) -> Floats:
        return np.asarray(1 / np.bincount(self.specimens)[self.specimens])

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(log_softmax(self.logits))

    @cached_property
    def confidence(self) -> Floats:
        return np.asarray(self.probabilities.max(axis=1))

    @cached_property
    def truth(self) -> Floats:
        """The probability that was given to the true variety."""
        return np.asarray(self.probabilities[np.arange(len(self.labels)), self.labels])

    @cached_property
    def best(self) -> Ints:
        return np.asarray(self.logits.argmax(axis=1))

    @cached_property
    def right(self) -> Flags:
        return np.asarray(self.best == self.labels)

    def named(self, sure: float | None, familiar: float = np.inf) -> Flags:
        return (self.confidence >= (sure or np.inf)) & (self.novelty <= familiar)


def fit_thresholds(
    readings: int,
    known: HeldOutEvidence,
    strangers: HeldOutEvidence | None,
    copies: HeldOutEvidence | None = None,
    atypical: float = ATYPICAL_SPECTRA,
) -> Thresholds:
    """`known` are held-out specimens of known varieties, `strangers` are of varieties left out.

    `copies` are the known ones in other light, which must not make them unknown.
    """
    floors = _confusion_floors(known)
    ruled_out = _ruled_out(known)
    known, strangers = known.floored(floors), strangers and strangers.floored(floors)
    sure = _sure(known)
    # Beyond nearly all known stone, by a margin that is wider where there is little of it.
    unknown = float(np.quantile(known.novelty, 0.995) + 0.5 + 9 / known.weights.sum() ** 0.5)
    if copies:
        unknown = max(unknown, float(np.quantile(copies.novelty, PROMISE)))
    return Thresholds(
        readings=readings,
        sure=sure,
        shortlist=min(_lower_quantile(known.truth, known.weights, 1 - PROMISE), ALWAYS_LISTED),
        ruled_out=ruled_out,
        familiar=min(_familiar(sure, known, strangers, atypical), unknown),
        unknown=unknown,
        floors=floors,
    )


def summarise(
    thresholds: Thresholds, known: HeldOutEvidence, strangers: HeldOutEvidence | None
) -> HeldOut:
    known, rule = known.floored(thresholds.floors), (thresholds.sure, thresholds.familiar)
    named, foreign = known.named(*rule), strangers and strangers.floored(thresholds.floors)
    listed = (known.probabilities >= thresholds.shortlist) & ~named[:, None]
    listed[np.arange(len(named)), known.best] = True
    return HeldOut(
        tested=len(named),
        accuracy=float(known.right.mean()),
        identified=float(named.mean()),
        right=float(known.right[named].mean()) if named.any() else None,
        shortlisted=float(listed[np.arange(len(named)), known.labels].mean()),
        shortlist_length=float(listed.sum(axis=1).mean()),
        strangers_named=float(foreign.named(*rule).mean()) if foreign else None,
    )


def _lower_quantile(values: Floats, weights: Floats, risk: float) -> float:
    """The value that a new specimen falls below with at most that risk, or else the lowest."""
    order = np.argsort(values)
    allowed = risk * (weights.sum() + 1) - 1
    return float(values[order[np.searchsorted(np.cumsum(weights[order]), allowed, "right")]])


def _confusion_floors(known: HeldOutEvidence) -> dict[int, dict[int, float]]:
    """The lowest log odds of one variety against another that it was confused with.

    After n specimens of a variety, the next is unlike them all with a chance of 1 / (n + 1). Its
    score then means nothing, and it errs as often as the held-out specimens did.
    """
    classes, wrong = known.logits.shape[1], ~known.right
    confused = np.zeros((classes, classes))
    np.add.at(confused, (known.best[wrong], known.labels[wrong]), known.weights[wrong])
    specimens = np.maximum(np.bincount(known.labels, known.weights, classes), 1)[:, None]
    odds = np.minimum((confused + confused.T) / specimens / (specimens + 1), 1 / 2)
    return {
        best: {int(other): round(float(np.log(row[other])), 3) for other in np.flatnonzero(row)}
        for best, row in enumerate(odds)
        if row.any()
    }


def _sure(known: HeldOutEvidence) -> float | None:
    """The lowest confidence from which the bound on wrong names is met.

    A probability that leaves less than that risk is itself the bound, unless errors refute it.
    A good model is stricter than it need be, and declines its least confident verdicts.
    """
    lowest = np.clip(np.quantile(known.confidence, 1 - PROMISE), MIN_SURE, 0.99)
    for sure in 1 - np.geomspace(1 - lowest, 0.001, 60):
        named = known.weights * known.named(sure)
        next_specimen = NEXT_WEIGHT * (sure < 1 - WRONG_NAMES)
        if named @ ~known.right + next_specimen <= WRONG_NAMES * (named.sum() + next_specimen):
            return float(sure) if named.any() else None
    return None


def _ruled_out(known: HeldOutEvidence) -> float:
    """Too few specimens cannot show so rare a risk, so the tail is extended as an exponential.

    A variety's first specimen shows nothing of how specimens differ, and does not count.
    """
    repeats = known.weights.sum() - len(np.unique(known.labels))
    reached = max(1 / max(repeats + 1, 2), FALSE_ALARMS)
    lowest = _lower_quantile(known.truth, known.weights, FALSE_ALARMS)
    return min(float(lowest ** (np.log(FALSE_ALARMS) / np.log(reached))), FALSE_ALARMS)


def _familiar(
    sure: float | None, known: HeldOutEvidence, strangers: HeldOutEvidence | None, atypical: float
) -> float:
    """The novelty that lets few strangers be named, yet keeps most names of known stone."""
    if strangers is None or sure is None:
        return np.inf
    passing = np.where(strangers.named(sure), strangers.novelty, np.inf)
    refuses_strangers = np.quantile(passing, STRANGERS_NAMED, method="lower")
    named = known.novelty[known.named(sure)]
    return float(max(refuses_strangers, np.quantile(named, 1 - atypical)))
