"""CIEDE2000 (Sharma, Wu and Dalal 2005), with all three parametric factors at 1."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

_ROWS_AT_ONCE = 256
# The widest pair of a larger set is sought among its extremes in this many directions.
_DIRECTIONS = 256


def delta_e(first: Sequence[float] | Floats, second: Sequence[float] | Floats) -> float:
    """Between two L*a*b* colours.

    >>> round(delta_e((50, 2.6772, -79.7751), (50, 0, -82.7485)), 4)
    2.0425
    """
    return float(_ciede2000(first, second, math))


def delta_e_table(rows: ArrayLike, columns: ArrayLike) -> Floats:
    """Between each of one list of colours and each of another."""
    first, second = (np.asarray(labs, dtype=float).reshape(-1, 3).T for labs in (rows, columns))
    table = np.empty((first.shape[1], second.shape[1]))
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        table[part] = _ciede2000(first[:, part, None], second[:, None, :], np)
    return table


def spread(labs: ArrayLike) -> float:
    """The largest difference between any two of the colours; 0 for fewer than two."""
    colours = extremes(labs)
    return float(delta_e_table(colours, colours).max(initial=0))


def extremes(colours: ArrayLike) -> Floats:
    """A bounded number of the colours, among which is the farthest from any other colour."""
    labs: Floats = np.unique(np.asarray(colours, dtype=float).reshape(-1, 3), axis=0)
    if len(labs) <= _DIRECTIONS:
        return labs
    directions = np.random.default_rng(0).normal(size=(_DIRECTIONS, 3))
    along = directions @ uniform_coordinates(labs).T
    return np.asarray(labs[np.union1d(along.argmin(axis=1), along.argmax(axis=1))])


def uniform_coordinates(labs: Floats) -> Floats:
    """Coordinates whose Euclidean distances are close to CIEDE2000 near the median colour.

    The metric there is a quadratic form, which is found by finite differences.
    """
    centre, steps = np.median(labs, axis=0), np.eye(3) * 0.25

    def squared(step: Floats) -> float:
        return delta_e(centre - step, centre + step) ** 2

    form = [[squared(i + j) - squared(i - j) for j in steps] for i in steps]
    values, vectors = np.linalg.eigh(form)
    return np.asarray((labs - centre) @ vectors * np.sqrt(np.abs(values)))


def _ciede2000(first: Any, second: Any, m: Any) -> Any:
    """`m` is `math` for two colours, which is 20 times as fast there, or `numpy` for arrays."""
    (l1, a1, b1), (l2, a2, b2) = first, second
    stretch = 1.5 - _chroma_weight((m.hypot(a1, b1) + m.hypot(a2, b2)) / 2) / 2
    c1, c2 = m.hypot(a1 * stretch, b1), m.hypot(a2 * stretch, b2)
    h1, h2 = m.atan2(b1, a1 * stretch) % math.tau, m.atan2(b2, a2 * stretch) % math.tau
    turn = h2 - h1
    turn = turn - math.tau * (turn > math.pi) + math.tau * (turn < -math.pi)
    hue = (h1 + turn / 2) % math.tau
    chroma = (c1 + c2) / 2
    off_grey = ((l1 + l2) / 2 - 50) ** 2
    hue_weight = (
        1
        - 0.17 * m.cos(hue - math.radians(30))
        + 0.24 * m.cos(2 * hue)
        + 0.32 * m.cos(3 * hue + math.radians(6))
        - 0.20 * m.cos(4 * hue - math.radians(63))
    )
    d_lightness = (l2 - l1) / (1 + 0.015 * off_grey / m.sqrt(20 + off_grey))
    d_chroma = (c2 - c1) / (1 + 0.045 * chroma)
    d_hue = 2 * m.sqrt(c1 * c2) * m.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    blueness = m.exp(-(((m.degrees(hue) - 275) / 25) ** 2))
    rotation = -2 * _chroma_weight(chroma) * m.sin(math.radians(60) * blueness)
    return m.sqrt(d_lightness**2 + d_chroma**2 + d_hue**2 + rotation * d_chroma * d_hue)


def _chroma_weight(chroma: Any) -> Any:
    return (chroma**7 / (chroma**7 + 25**7)) ** 0.5
