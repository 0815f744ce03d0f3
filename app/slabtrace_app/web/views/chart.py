"""Spectra as the coordinates of an SVG drawing."""

from math import ceil
from typing import NamedTuple

import numpy as np

from slabtrace_app.web.views.bands import Floats, Spectra

WIDTH, HEIGHT = 560, 220
_MOST_TICKS = 7


class Chart(NamedTuple):
    """A tick is its label and its position; the rest are lists of points."""

    spectra: Spectra
    x_ticks: list[tuple[str, float]]
    y_ticks: list[tuple[str, float]]
    curves: list[str]
    bands: list[str]
    width: int = WIDTH
    height: int = HEIGHT


def chart_of(spectra: Spectra) -> Chart:
    grid = spectra.wavelengths_nm
    highest = max(0.01, *(row.max() for row in (*spectra.curves, *(b.high for b in spectra.bands))))
    y_step = _step(highest * 100) / 100
    top = ceil(highest / y_step) * y_step
    x_step = _step(grid[-1] - grid[0])

    def across(nm: Floats) -> Floats:
        return np.asarray((nm - grid[0]) / (grid[-1] - grid[0]) * WIDTH)

    def down(reflectance: Floats) -> Floats:
        return np.asarray((1 - reflectance.clip(0) / top) * HEIGHT)

    def points(nm: Floats, reflectance: Floats) -> str:
        pairs = zip(across(nm).tolist(), down(reflectance).tolist(), strict=True)
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)

    xs = np.arange(ceil(grid[0] / x_step), grid[-1] // x_step + 1) * x_step
    ys = np.arange(round(top / y_step) + 1) * y_step
    return Chart(
        spectra,
        x_ticks=[(f"{nm:g}", x) for nm, x in zip(xs, across(xs).tolist(), strict=True)],
        y_ticks=[(f"{r * 100:g}%", y) for r, y in zip(ys, down(ys).tolist(), strict=True)],
        curves=[points(grid, curve) for curve in spectra.curves],
        bands=[f"{points(grid, b.low)} {points(grid[::-1], b.high[::-1])}" for b in spectra.bands],
    )


def _step(extent: float) -> float:
    steps = (digit * 10.0**power for power in range(-1, 5) for digit in (1, 2, 5))
    return next(step for step in steps if extent / step <= _MOST_TICKS)
