"""Penalised basis smoothing (Ramsay and Silverman; section 2.2 of Araújo et al., 2010)."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from slabtrace.errors import BadInput
from slabtrace_models.data.arrays import Floats
from slabtrace_models.spectra.basis import Basis, CubicSplines, Fourier, gram_root
from slabtrace_models.spectra.estimator import checked

BASES = {"bspline": CubicSplines, "fourier": Fourier}
PENALTIES = 10.0 ** np.arange(-12, -1.9, 0.5)
MAX_DEFAULT_SIZE = 41


class BasisSmoother(TransformerMixin, BaseEstimator):
    """Finds the c that minimises ‖z − Φc‖² + λ ∫ (D²x)², where x = Σ cₖφₖ.

    z is a reading, Φ holds the basis functions at its wavelengths (scaled to 0-1), and λ is
    `penalty`, or else the one with the least generalised cross-validation error (GCV).
    `transform` gives coordinates whose dot product is ∫ x y, so any vector method after it is
    a functional one. It is one matrix product, with `matrix_`.

    >>> line = np.linspace(0.2, 0.5, 31)[None]
    >>> bool(np.allclose(BasisSmoother().fit(line).smooth(line), line))
    True
    """

    def __init__(
        self,
        wavelengths_nm: Any = None,
        basis: Literal["bspline", "fourier"] = "bspline",
        n_basis: int | None = None,
        penalty: float | None = None,
    ) -> None:
        self.wavelengths_nm = wavelengths_nm
        self.basis = basis
        self.n_basis = n_basis
        self.penalty = penalty

    def fit(self, X: Floats, y: object = None) -> Self:
        X = validate_data(self, X, dtype=float, ensure_min_features=2)
        t, basis = self._positions(), self._basis()
        design, roughness = basis.at(t), gram_root(basis, 2)
        penalties = PENALTIES if self.penalty is None else [self.penalty]
        solvers = [_solver(design, roughness, penalty) for penalty in penalties]
        self.gcv_ = np.array([_gcv(X, design, solver) for solver in solvers])
        best = int(self.gcv_.argmin())
        self.penalty_, self.design_, self.solver_ = float(penalties[best]), design, solvers[best]
        self.matrix_: Floats = (gram_root(basis) @ self.solver_).T
        return self

    def transform(self, X: Floats) -> Floats:
        return checked(self, X) @ self.matrix_

    def coefficients(self, X: Floats) -> Floats:
        return checked(self, X) @ self.solver_.T

    def smooth(self, X: Floats) -> Floats:
        """The smoothed curves, at the readings' own wavelengths."""
        return self.coefficients(X) @ self.design_.T

    def _positions(self) -> Floats:
        bands = self.n_features_in_
        nm = np.arange(bands) if self.wavelengths_nm is None else np.asarray(self.wavelengths_nm)
        if len(nm) != bands:
            raise BadInput(f"{len(nm)} wavelengths for {bands} bands; give one for each")
        return np.asarray((nm - nm[0]) / (nm[-1] - nm[0]))

    def _basis(self) -> Basis:
        if self.basis not in BASES:
            raise BadInput(f"there is no basis {self.basis!r}; there are {' and '.join(BASES)}")
        size = self.n_basis or min(max(self.n_features_in_, 5), MAX_DEFAULT_SIZE)
        if size < 4:
            raise BadInput(f"a basis needs at least 4 functions, not {size}")
        basis: Basis = BASES[self.basis](size)
        return basis


def _solver(design: Floats, roughness: Floats, penalty: float) -> Floats:
    """(ΦᵀΦ + λR)⁻¹Φᵀ, as stacked least squares, which does not square the condition number."""
    stacked = np.vstack([design, np.sqrt(penalty) * roughness])
    return np.linalg.pinv(stacked, rcond=1e-10)[:, : len(design)]


def _gcv(X: Floats, design: Floats, solver: Floats) -> float:
    """Mean squared residual / (1 − df / bands)², where df is the trace of the hat matrix."""
    freedom = 1 - np.einsum("jk,kj->", design, solver) / len(design)
    residual = np.mean((X - X @ solver.T @ design.T) ** 2)
    return float(residual / freedom**2) if freedom > 1e-6 else np.inf
