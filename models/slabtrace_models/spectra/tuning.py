"""Choosing the functional SVM's settings by 10-fold cross-validation, as the paper does."""

from itertools import product

import numpy as np
from sklearn.base import clone

from slabtrace_models.arrays import Floats, Ints
from slabtrace_models.folds import specimen_folds
from slabtrace_models.spectra.kernels import Kernel
from slabtrace_models.spectra.paper import FunctionalSVM, embedding, solve_svm

FOLDS = 10
# (C, σ, ω); the first of equals wins.
GRIDS = {
    "puk": list(product((100.0, 10_000.0), (1.0, 4.0, 0.25), (1.0,))),
    "gaussian": list(product((100.0, 10_000.0), (1.0, 4.0, 0.25), (1.0,))),
    "polynomial": list(product((100.0, 1.0), (1.0,), (2.0, 3.0))),
    "linear": list(product((100.0, 1.0, 1000.0), (1.0,), (1.0,))),
}


def tune_svm(svm: FunctionalSVM, X: Floats, labels: Ints, specimens: Ints) -> FunctionalSVM:
    """An unfitted copy with the settings that err least. Each kernel matrix serves all folds."""
    curves = embedding(svm.smoother, X)(X)
    folds = list(specimen_folds(labels, specimens, FOLDS))

    def errors(settings: tuple[float, float, float]) -> int:
        C, sigma, omega = settings
        gram = Kernel(svm.kernel, sigma, omega)(curves, curves)
        wrong = 0
        for held in folds:
            svc = solve_svm(gram[np.ix_(~held, ~held)], labels[~held], C)
            wrong += int((svc.predict(gram[np.ix_(held, ~held)]) != labels[held]).sum())
        return wrong

    C, sigma, omega = min(GRIDS[svm.kernel], key=errors)
    tuned: FunctionalSVM = clone(svm).set_params(C=C, sigma=sigma, omega=omega)
    return tuned
