"""Bases of functions on the unit interval, to which wavelengths are scaled."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.interpolate import BSpline

from slabtrace_models.data.arrays import Floats


class Basis(Protocol):
    @property
    def size(self) -> int: ...

    def at(self, t: Floats, derivative: int = 0) -> Floats:
        """Φ, with Φ[j, k] the derivative of function k at t[j]."""


@dataclass(frozen=True)
class Fourier:
    """A constant, then a sine and a cosine for each harmonic.

    A period of 1 would force both ends of a spectrum to one value, so it is longer by default.
    """

    size: int
    period: float = 1.5

    def at(self, t: Floats, derivative: int = 0) -> Floats:
        index = np.arange(self.size)
        frequency = 2 * np.pi * ((index + 1) // 2) / self.period
        phase = np.pi / 2 * (derivative + (index % 2 == 0))
        norm = np.sqrt(np.where(index == 0, 1, 2) / self.period)
        values: Floats = norm * frequency**derivative * np.sin(np.outer(t, frequency) + phase)
        return values


@dataclass(frozen=True)
class CubicSplines:
    """B-splines on evenly spaced knots."""

    size: int

    def at(self, t: Floats, derivative: int = 0) -> Floats:
        knots = np.pad(np.linspace(0, 1, self.size - 2), 3, mode="edge")
        return np.asarray(BSpline(knots, np.eye(self.size), 3)(t, nu=derivative))


def gram_root(basis: Basis, derivative: int = 0) -> Floats:
    """A matrix G with GᵀG = ∫ DᵐΦ DᵐΦᵀ over the unit interval, for m = `derivative`.

    Gauss-Legendre on each interval between knots is exact for splines, and near it for sines.
    Keeping the root, not the product, keeps the digits that a nearly dependent basis needs.
    """
    pieces = max(basis.size - 3, 1)
    nodes, weights = np.polynomial.legendre.leggauss(10)
    t = (np.arange(pieces)[:, None] + (nodes + 1) / 2).ravel() / pieces
    weighted = basis.at(t, derivative) * np.sqrt(np.tile(weights, pieces) / (2 * pieces))[:, None]
    return np.asarray(np.linalg.qr(weighted, mode="r"))
