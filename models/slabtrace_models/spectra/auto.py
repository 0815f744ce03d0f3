"""The default for spectra: the mean of the few kernel models that do best on held-out specimens."""

from collections.abc import Sequence

import numpy as np

from slabtrace_models.calibration.temperature import fit_inverse_temperature, log_loss
from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.data.folds import specimen_folds, stratified_rows
from slabtrace_models.spectra.estimator import SpectralClassifier
from slabtrace_models.spectra.kernel_models import KERNEL_MODELS, KernelModelSpec, fit_member
from slabtrace_models.spectra.predictors import Committee

CHOSEN = 4
FOLDS = 5
# More readings than this hardly change the choice.
MAX_READINGS = 2000
READINGS_A_CLASS = 20


class KernelCommittee(SpectralClassifier):
    """`fit` takes each reading's specimen as `groups`."""

    def __init__(self, specs: Sequence[KernelModelSpec] = KERNEL_MODELS[:CHOSEN]) -> None:
        self.specs = specs

    def _predictor(self, X: Floats, labels: Ints, specimens: Ints) -> Committee:
        return Committee([fit_member(spec, X, labels, specimens) for spec in self.specs])


def choose_committee(X: Floats, labels: Ints, specimens: Ints) -> KernelCommittee:
    """The kernel models whose calibrated probabilities are best on held-out specimens."""
    rows = stratified_rows(labels, max(MAX_READINGS, READINGS_A_CLASS * (labels.max() + 1)))
    X, labels, specimens = X[rows], labels[rows], specimens[rows]
    folds = list(specimen_folds(labels, specimens, FOLDS))
    if not folds:
        return KernelCommittee()
    truth = np.concatenate([labels[held] for held in folds])

    def loss(spec: KernelModelSpec) -> float:
        scores = np.vstack(
            [
                Committee([fit_member(spec, X[~held], labels[~held], specimens[~held])])(X[held])
                for held in folds
            ]
        )
        return round(log_loss(fit_inverse_temperature(scores, truth) * scores, truth), 3)

    return KernelCommittee(sorted(KERNEL_MODELS, key=loss)[:CHOSEN])
