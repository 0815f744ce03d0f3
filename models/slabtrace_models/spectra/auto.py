"""The default for spectra: the mean of the few recipes that do best on held-out specimens."""

from collections.abc import Sequence

import numpy as np

from slabtrace_models.arrays import Floats, Ints
from slabtrace_models.folds import specimen_folds, spread_rows
from slabtrace_models.sharpness import fit_sharpness, log_loss
from slabtrace_models.spectra.estimator import SpectralClassifier
from slabtrace_models.spectra.machines import Committee
from slabtrace_models.spectra.recipes import RECIPES, Recipe, fit_member

CHOSEN = 4
FOLDS = 5
# More readings than this hardly change the choice.
MAX_READINGS = 2000
READINGS_A_CLASS = 20


class KernelCommittee(SpectralClassifier):
    """`fit` takes each reading's specimen as `groups`."""

    def __init__(self, recipes: Sequence[Recipe] = RECIPES[:CHOSEN]) -> None:
        self.recipes = recipes

    def _machine(self, X: Floats, labels: Ints, specimens: Ints) -> Committee:
        return Committee([fit_member(recipe, X, labels, specimens) for recipe in self.recipes])


def choose_committee(X: Floats, labels: Ints, specimens: Ints) -> KernelCommittee:
    """The recipes whose calibrated probabilities are best on held-out specimens."""
    rows = spread_rows(labels, max(MAX_READINGS, READINGS_A_CLASS * (labels.max() + 1)))
    X, labels, specimens = X[rows], labels[rows], specimens[rows]
    folds = list(specimen_folds(labels, specimens, FOLDS))
    if not folds:
        return KernelCommittee()
    truth = np.concatenate([labels[held] for held in folds])

    def loss(recipe: Recipe) -> float:
        scores = np.vstack(
            [
                Committee([fit_member(recipe, X[~held], labels[~held], specimens[~held])])(X[held])
                for held in folds
            ]
        )
        return round(log_loss(fit_sharpness(scores, truth) * scores, truth), 3)

    return KernelCommittee(sorted(RECIPES, key=loss)[:CHOSEN])
