"""Temperature scaling: turns scores into log-likelihoods that match held-out results.

A lead over a look-alike means little, and the same lead over a very different variety means much.
So each pair of varieties has a factor of its own, which grows with how far apart they were.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from slabtrace_models.data.arrays import Floats, Ints, log_softmax

# With no held-out error the likelihood has no best scale; then the hardest cases get this margin.
FLAWLESS_NATS = 8.0
# The powers of a pair's separation that are tried. Zero gives all pairs one factor.
POWERS = (0.0, 0.5, 1.0)
# A higher power must lower the loss to this share.
WORTHWHILE = 0.95
FOLDS = 5


def fit_pairs(scores: Floats, labels: Ints, specimens: Ints) -> tuple[Floats, Floats]:
    """The factors [best variety, other variety], and the logits that they give these examples.

    An example's logits use separations measured without its specimen, as a new stone's will.
    """
    best = scores.argmax(axis=1)
    behind = scores - scores.max(axis=1, keepdims=True)
    fold_of = np.unique(specimens, return_inverse=True)[1] % FOLDS
    apart = np.empty(scores.shape)
    for fold in np.unique(fold_of):
        held = fold_of == fold
        apart[held] = _separations(scores[~held], labels[~held])[best[held]]
    lowest = np.inf
    for power in POWERS:
        weighted = behind * apart**power
        factor = fit_inverse_temperature(weighted, labels)
        if (loss := log_loss(factor * weighted, labels)) < WORTHWHILE * lowest:
            lowest = loss
            fitted = factor * _separations(scores, labels) ** power, factor * weighted
    return fitted


def fit_inverse_temperature(scores: Floats, labels: Ints) -> float:
    """The factor (an inverse temperature) that makes softmax(factor · scores) likeliest."""
    hard = float(np.quantile(np.abs(margins(scores, labels)), 0.1))
    highest = np.log(FLAWLESS_NATS / max(hard, 1e-6 * float(scores.std()), 1e-12))
    best = minimize_scalar(
        lambda log_factor: log_loss(np.exp(log_factor) * scores, labels),
        bounds=(highest - 12, highest),
        options={"xatol": 0.01},
    )
    return float(np.exp(best.x))


def log_loss(logits: Floats, labels: Ints) -> float:
    """No example costs more than 1 in 10,000 does, so a wrong label cannot flatten the rest."""
    truth = log_softmax(logits)[np.arange(len(labels)), labels]
    return float(-np.logaddexp(truth, np.log(1e-4)).mean())


def margins(scores: Floats, labels: Ints) -> Floats:
    """By how much the labelled class leads the best other one."""
    rows = np.arange(len(labels))
    others = scores.copy()
    others[rows, labels] = -np.inf
    lead: Floats = scores[rows, labels] - others.max(axis=1)
    return lead


def _separations(scores: Floats, labels: Ints) -> Floats:
    """For each pair, the mean lead of the true one over its deviation (d′). The median is 1.

    A pair with a variety that has no examples here counts as usual.
    """
    classes, seen = scores.shape[1], np.unique(labels)
    separations = np.ones((classes, classes))
    if len(seen) < 3:
        return separations
    leads = [scores[labels == label][:, [label]] - scores[labels == label] for label in seen]
    means = np.array([lead.mean(axis=0)[seen] for lead in leads])
    variances = np.array([lead.var(axis=0)[seen] for lead in leads])
    spreads = np.sqrt(variances + variances.T + np.median(variances) + 1e-300)
    ratios = np.maximum(means + means.T, 0) / spreads
    if (usual := np.median(ratios[np.triu_indices(len(seen), 1)])) > 0:
        separations[np.ix_(seen, seen)] = 0.1 + 0.9 * np.minimum(ratios / usual, 3)
    return separations
