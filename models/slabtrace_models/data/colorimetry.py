"""CIE L*a*b* under D65 for the 10° observer.

The definitions are colour-science's, and the tests hold this module to them. It is not imported
here because it takes seconds to load and milliseconds a spectrum.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import prod
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Lab = Sequence[float] | Floats

# The eye sees under 1% of a colour outside this range, so the end values can stand for the rest.
NEEDED_NM = (405, 680)
WIDEST_STEP_NM = 25

_KNEE = 6 / 29
_XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)
_SRGB_WHITE = np.linalg.solve(_XYZ_TO_SRGB, np.ones(3))
_F_TO_LAB = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]], dtype=float)
_LAB_OFFSET = np.array([16.0, 0, 0])


def lab(wavelengths_nm: Sequence[float] | Floats, reflectance: ArrayLike) -> Floats | None:
    """L*, a* and b* for a row of fractions, or each of many. None if the grid is too short."""
    weights = _weights(tuple(wavelengths_nm))
    if weights is None:
        return None
    ratio = np.asarray(reflectance, dtype=float) @ weights
    f = np.where(ratio > _KNEE**3, np.cbrt(ratio), ratio / (3 * _KNEE**2) + 4 / 29)
    return np.asarray(f @ _F_TO_LAB - _LAB_OFFSET)


def srgb_hex(colour: Lab) -> str:
    """The nearest screen colour.

    >>> srgb_hex([100, 0, 0])
    '#ffffff'
    """
    f = np.linalg.solve(_F_TO_LAB.T, np.asarray(colour) + _LAB_OFFSET)
    ratio = np.where(f > _KNEE, f**3, 3 * _KNEE**2 * (f - 4 / 29))
    linear = np.clip(_XYZ_TO_SRGB @ (ratio * _SRGB_WHITE), 0, 1)
    rgb = np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


@cache
def _observer() -> Floats:
    return np.loadtxt(Path(__file__).with_name("d65_10_degrees.csv"), delimiter=",")


@lru_cache(maxsize=64)
def _weights(wavelengths_nm: tuple[float, ...]) -> Floats | None:
    """The matrix from reflectance on this grid to X, Y and Z, each over the white's.

    As in ASTM E2022, each nanometre's weight goes to the bands around it by Lagrange's
    coefficients, and what lies beyond the grid goes to its ends.
    """
    grid = np.array(wavelengths_nm, dtype=float)
    first, last = NEEDED_NM
    if grid[0] > first or grid[-1] < last:
        return None
    if np.diff(grid)[(grid[1:] > first) & (grid[:-1] < last)].max() > WIDEST_STEP_NM:
        return None
    table = _observer()
    weights = np.zeros((len(grid), 3))
    for nm, xyz in zip(np.clip(table[:, 0], grid[0], grid[-1]).tolist(), table[:, 1:], strict=True):
        for band, share in _lagrange(wavelengths_nm, int(np.searchsorted(grid, nm)), nm):
            weights[band] += share * xyz
    weights /= weights.sum(axis=0)
    return weights


def _lagrange(grid: Sequence[float], above: int, nm: float) -> list[tuple[int, float]]:
    """The share of the two bands on each side in the value at `nm`."""
    bands = range(max(above - 2, 0), min(above + 2, len(grid)))
    return [
        (band, prod((nm - grid[k]) / (grid[band] - grid[k]) for k in bands if k != band))
        for band in bands
    ]
