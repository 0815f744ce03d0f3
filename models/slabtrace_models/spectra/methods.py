"""Spectral methods by name. A method looks at the training data and chooses its settings."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from slabtrace.errors import BadInput
from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.spectra.auto import choose_committee
from slabtrace_models.spectra.estimator import SpectralClassifier
from slabtrace_models.spectra.grid import Grid
from slabtrace_models.spectra.kernels import KernelName
from slabtrace_models.spectra.paper import FunctionalLinearRegression, FunctionalSVM
from slabtrace_models.spectra.smoothing import BasisSmoother
from slabtrace_models.spectra.tuning import tune_svm

# (wavelengths, reflectance, labels, specimens) -> an unfitted classifier
Method = Callable[[Grid, Floats, Ints, Ints], SpectralClassifier]

# Its kernel matrix grows as the square of this.
MAX_SVM_READINGS = 6000


def _svm(
    kernel: KernelName,
    basis: Literal["bspline", "fourier"],
    grid: Grid,
    X: Floats,
    labels: Ints,
    specimens: Ints,
) -> SpectralClassifier:
    if len(X) > MAX_SVM_READINGS:
        raise BadInput(
            f"an SVM takes at most {MAX_SVM_READINGS:,} readings, not {len(X):,}; use `auto`"
        )
    return tune_svm(FunctionalSVM(BasisSmoother(grid, basis), kernel), X, labels, specimens)


def _regression(coding: Literal["number", "columns"], grid: Grid, *_: object) -> SpectralClassifier:
    return FunctionalLinearRegression(BasisSmoother(grid, "fourier"), coding)


METHODS: dict[str, Method] = {
    "auto": lambda _, *data: choose_committee(*data),
    "puk-svm": partial(_svm, "puk", "fourier"),
    "puk-svm-bspline": partial(_svm, "puk", "bspline"),
    "gaussian-svm": partial(_svm, "gaussian", "fourier"),
    "polynomial-svm": partial(_svm, "polynomial", "fourier"),
    "linear-svm": partial(_svm, "linear", "fourier"),
    "linear-regression": partial(_regression, "number"),
    "linear-regression-columns": partial(_regression, "columns"),
}


def spectral_method(name: str) -> Method:
    if name not in METHODS:
        raise BadInput(f"there is no method {name!r} for spectra; there are {', '.join(METHODS)}")
    return METHODS[name]
