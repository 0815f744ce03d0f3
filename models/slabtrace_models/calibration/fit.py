"""Calibrates scores on held-out specimens into probabilities and verdict thresholds.

Written once for spectra and frames. docs/verdicts.md gives the reasons for each rule.
"""

from dataclasses import dataclass, replace

import numpy as np

from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import Calibration, HeldOut, Thresholds
from slabtrace_models.calibration.evidence import EvidenceScale
from slabtrace_models.calibration.temperature import fit_pairs, log_loss, margins
from slabtrace_models.calibration.thresholds import (
    ATYPICAL_SPECTRA,
    HeldOutEvidence,
    fit_thresholds,
    summarise,
)
from slabtrace_models.data.arrays import Flags, Floats, Ints

POOL_SIZES = (2, 4, 8, 16)
# However grainy the stone, any number of readings is worth at most five independent ones.
CORRELATIONS = (1.0, 0.8, 0.65, 0.5, 0.4, 0.3, 0.25, 0.2)


@dataclass(frozen=True)
class HeldOutScores:
    """A ranker's raw output for examples that it was not trained on."""

    scores: Floats
    novelty: Floats
    labels: Ints
    specimens: Ints


def calibrate(
    known: HeldOutScores,
    strangers: HeldOutScores | None,
    copies: HeldOutScores | None = None,
    atypical: float = ATYPICAL_SPECTRA,
) -> tuple[EvidenceScale, Calibration, HeldOut]:
    """`known` are held-out specimens of known varieties, `strangers` are of varieties left out.

    `copies` are of the known specimens in other light, focus and scale.
    """
    low, centre, high = np.quantile(known.novelty, [0.1, 0.5, 0.9]).tolist()
    spread = max((high - low) / 2.56, 1e-9)
    inverse_temperature, logits = fit_pairs(known.scores, known.labels, known.specimens)
    scale = EvidenceScale(inverse_temperature, centre, spread)
    single = replace(_evidence(known, scale), logits=np.maximum(logits, -evidence.FLOOR_NATS))
    foreign = _evidence(strangers, scale) if strangers else None
    pools = {size: pool for size in POOL_SIZES if (pool := _pool(single, size))}
    correlation = _fit_correlation(pools)
    altered = _evidence(copies, scale) if copies else None
    thresholds = [fit_thresholds(1, single, foreign, altered, atypical)]
    for size, pool in pools.items():
        gain = evidence.effective_sample_size(size, correlation)
        foreign_pool = foreign and _pool(foreign, size)
        if len(pool.labels) >= len(single.labels) / 2:
            thresholds.append(
                fit_thresholds(
                    size,
                    pool.times(gain),
                    foreign_pool and foreign_pool.times(gain),
                    altered,
                    atypical,
                )
            )
    calibration = Calibration(
        correlation=correlation, scatter=_low_scatter(single), thresholds=thresholds
    )
    return scale, calibration, summarise(thresholds[0], single, foreign)


def uncalibrated(trained_on: HeldOutScores) -> tuple[EvidenceScale, Calibration, HeldOut]:
    """Where nothing could be held out: a ranking with modest probabilities, and no claims."""
    typical = float(np.median(np.abs(margins(trained_on.scores, trained_on.labels))))
    classes = trained_on.scores.shape[1]
    inverse_temperature = np.full((classes, classes), 1 / max(typical, 1e-9))
    scale = EvidenceScale(inverse_temperature, float(trained_on.novelty.max()), 1.0)
    never = evidence.MAX_NOVELTY
    return scale, Calibration(thresholds=[Thresholds(familiar=never, unknown=never)]), HeldOut()


def suspect_labels(known: HeldOutScores) -> Flags:
    """The examples that pass for another variety as clearly as most pass for their own."""
    lead = margins(known.scores, known.labels)
    if not (lead > 0).any():
        return np.zeros(len(lead), bool)
    return lead < -np.quantile(lead[lead > 0], 0.25)


def _evidence(held_out: HeldOutScores, scale: EvidenceScale) -> HeldOutEvidence:
    rows = scale.evidence(held_out.scores, held_out.novelty) / evidence.STEPS
    return HeldOutEvidence(rows[:, :-2], rows[:, -2], held_out.labels, held_out.specimens)


def _by_specimen(specimens: Ints, fewest: int) -> list[Ints]:
    order = np.argsort(specimens, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(specimens[order])) + 1)
    return [rows for rows in groups if len(rows) >= fewest]


def _pool(single: HeldOutEvidence, size: int) -> HeldOutEvidence | None:
    """Means of `size` readings of one specimen; each reading takes part in `size` of them."""
    random = np.random.default_rng(size)
    windows = [
        random.permutation(rows)[(np.arange(len(rows))[:, None] + np.arange(size)) % len(rows)]
        for rows in _by_specimen(single.specimens, size)
    ]
    if not windows:
        return None
    picks = np.concatenate(windows)
    return HeldOutEvidence(
        single.logits[picks].mean(axis=1),
        single.novelty[picks].mean(axis=1),
        single.labels[picks[:, 0]],
        single.specimens[picks[:, 0]],
    )


def _fit_correlation(pools: dict[int, HeldOutEvidence]) -> float:
    """The highest correlation that explains the pooled readings nearly as well as any."""
    losses = [
        sum(
            log_loss(evidence.effective_sample_size(n, rho) * pool.logits, pool.labels)
            for n, pool in pools.items()
        )
        for rho in CORRELATIONS
    ]
    good_enough = min(losses) + 0.03 * abs(min(losses)) + 0.002
    return next(rho for rho, loss in zip(CORRELATIONS, losses, strict=True) if loss <= good_enough)


def _low_scatter(single: HeldOutEvidence) -> float:
    """Half the scatter that is usual between different spots of one specimen."""
    scatters = [
        single.logits[rows].var(axis=0, ddof=1).sum() for rows in _by_specimen(single.specimens, 2)
    ]
    return float(max(np.median(scatters) / 2 if scatters else 0.0, 1.0))
