"""Choosing the functional SVM's settings by 10-fold cross-validation, as the paper does."""

from itertools import product

import numpy as np
from sklearn.base import clone

from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.data.folds import specimen_folds
from slabtrace_models.spectra.kernels import Kernel
from slabtrace_models.spectra.paper import FunctionalSVM, embedding, solve_svm
from slabtrace_models.spectra.smoothing import BasisSmoother

FOLDS = 10
CLOSE_PENALTY = 1e-10
# (C, σ, ω); the first of equals wins.
GRIDS = {
    "puk": list(product((100.0, 10_000.0), (1.0, 4.0, 0.25), (1.0,))),
    "gaussian": list(product((100.0, 10_000.0), (1.0, 4.0, 0.25), (1.0,))),
    "polynomial": list(product((100.0, 1.0), (1.0,), (2.0, 3.0))),
    "linear": list(product((100.0, 1.0, 1000.0), (1.0,), (1.0,))),
}


def tune_svm(svm: FunctionalSVM, X: Floats, labels: Ints, specimens: Ints) -> FunctionalSVM:
    """An unfitted copy with the settings that err least. Each kernel matrix serves all folds.

    GCV takes for noise even a fine pattern that all readings of a variety share, so a fit that
    follows the bands closely, as the paper's 100 functions do, competes with GCV's.
    """
    folds = list(specimen_folds(labels, specimens, FOLDS))
    by_gcv = svm.smoother or BasisSmoother()
    close = clone(by_gcv).set_params(n_basis=min(2 * X.shape[1] + 1, 101), penalty=CLOSE_PENALTY)
    curves = {smoother: embedding(smoother, X)(X) for smoother in (by_gcv, close)}

    def errors(settings: tuple[BasisSmoother, tuple[float, float, float]]) -> int:
        smoother, (C, sigma, omega) = settings
        gram = Kernel(svm.kernel, sigma, omega)(curves[smoother], curves[smoother])
        wrong = 0
        for held in folds:
            svc = solve_svm(gram[np.ix_(~held, ~held)], labels[~held], C)
            wrong += int((svc.predict(gram[np.ix_(held, ~held)]) != labels[held]).sum())
        return wrong

    smoother, (C, sigma, omega) = min(product(curves, GRIDS[svm.kernel]), key=errors)
    tuned: FunctionalSVM = clone(svm).set_params(smoother=smoother, C=C, sigma=sigma, omega=omega)
    return tuned
