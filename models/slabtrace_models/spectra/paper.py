"""The two classifiers of Araújo et al. (2010), as scikit-learn estimators on raw reflectance.

Each smooths first, and folds the smoothing into its `predictor_`.
"""

import warnings
from typing import Any, Literal

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC

from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.spectra.estimator import SpectralClassifier
from slabtrace_models.spectra.kernels import Kernel, KernelName
from slabtrace_models.spectra.parameters import Affine
from slabtrace_models.spectra.predictors import ClassNumber, PairwiseSVM, Predictor
from slabtrace_models.spectra.smoothing import BasisSmoother

# libsvm can run for hours on classes that a linear kernel cannot part.
MAX_ITERATIONS = 200_000


class FunctionalLinearRegression(SpectralClassifier):
    """y = α + ∫ x(s) β(s) ds by least squares, with β in the smoother's basis (section 2.3).

    With `coding="number"`, as published, y is the class's number and is rounded, so the result
    depends on the order of the classes. With "columns" each class has a y of its own, 0 or 1.
    """

    def __init__(
        self,
        smoother: BasisSmoother | None = None,
        coding: Literal["number", "columns"] = "number",
    ) -> None:
        self.smoother = smoother
        self.coding = coding

    def _predictor(self, X: Floats, labels: Ints, specimens: Ints) -> Predictor:
        embed, classes = embedding(self.smoother, X), len(self.classes_)
        targets = labels[:, None] if self.coding == "number" else np.eye(classes)[labels]
        mean = targets.mean(axis=0)
        beta = np.linalg.lstsq(embed(X), targets - mean, rcond=1e-8)[0]
        line = Affine(embed.matrix @ beta, embed.offset @ beta + mean)
        return ClassNumber(line, classes) if self.coding == "number" else line


class FunctionalSVM(SpectralClassifier):
    """An SVM whose kernel takes the L² product of the smoothed curves (section 2.4).

    The curves are centred and scaled to a mean squared norm of one, so `sigma` has no unit.
    """

    def __init__(
        self,
        smoother: BasisSmoother | None = None,
        kernel: KernelName = "puk",
        C: float = 100.0,
        sigma: float = 1.0,
        omega: float = 1.0,
    ) -> None:
        self.smoother = smoother
        self.kernel = kernel
        self.C = C
        self.sigma = sigma
        self.omega = omega

    def _predictor(self, X: Floats, labels: Ints, specimens: Ints) -> Predictor:
        embed, kernel = embedding(self.smoother, X), Kernel(self.kernel, self.sigma, self.omega)
        curves = embed(X)
        svc = solve_svm(kernel(curves, curves), labels, self.C)
        return PairwiseSVM(embed, kernel, curves[svc.support_], svc.n_support_, *_duels(svc))


def embedding(smoother: BasisSmoother | None, X: Floats) -> Affine:
    """From reflectance to centred, scaled coordinates of the smoothed curve."""
    matrix = clone(smoother or BasisSmoother()).fit(X).matrix_
    curves = X @ matrix
    spread = np.sqrt(curves.var(axis=0).sum()) + 1e-12
    return Affine(matrix / spread, -curves.mean(axis=0) / spread)


def solve_svm(gram: Floats, labels: Ints, C: float) -> Any:
    with warnings.catch_warnings(action="ignore"):  # The iteration limit, and one-reading classes.
        return SVC(C=C, kernel="precomputed", max_iter=MAX_ITERATIONS).fit(gram, labels)


def _duels(svc: Any) -> tuple[Floats, Floats]:
    """libsvm's packed coefficients and biases, with a column for every class."""
    classes = len(svc.classes_)
    sign = -1 if classes == 2 else 1  # scikit-learn flips the two-class case.
    owners = np.repeat(np.arange(classes), svc.n_support_)
    weights = np.zeros((len(owners), classes))
    weights[np.arange(classes) != owners[:, None]] = np.abs(svc.dual_coef_.T).ravel()
    biases = np.zeros((classes, classes))
    biases[np.triu_indices(classes, 1)] = sign * svc.intercept_
    return weights, biases - biases.T
