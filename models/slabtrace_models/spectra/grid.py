"""Moving readings from one wavelength grid to another, without ever extrapolating."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np
from msgspec import Struct

from slabtrace.errors import BadInput
from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.data.samples import Curve

Grid = tuple[float, ...]

# Instruments round their wavelengths; an end that falls short by this much still covers.
TOLERANCE_NM = 0.5
# Abridged instruments read every 20 nm. A wider gap is bridged only where the model has one too.
MAX_GAP_NM = 20.0
# On a finer grid than this, interpolation is as good.
MAX_MENDED_BANDS = 128
# The variance of a smooth departure from all training spectra, so that a strange stone stays so.
FREEDOM = 1e-5
# A reading's evidence is halved where the model's bands lie this far from its own, on average.
HALF_WEIGHT_NM = 8.0


class SpectraPrior(Struct, frozen=True, dict=True):
    """The training spectra's mean and covariance.

    A model may rest on detail that interpolation blurs. So between a reading's bands it takes
    the likeliest curve: the mean of this Gaussian, given what was measured.
    """

    mean: Floats
    covariance: Floats

    @cached_property
    def mending(self) -> Callable[[Grid, Grid], tuple[Floats, Floats] | None]:
        """The matrix and offset for interpolated readings; None where every band was measured."""
        return lru_cache(maxsize=16)(partial(_mending, self.mean, self.covariance))


def fit_spectra_prior(reflectance: Floats) -> SpectraPrior | None:
    if reflectance.shape[1] > MAX_MENDED_BANDS:
        return None
    return SpectraPrior(reflectance.mean(axis=0), np.cov(reflectance, rowvar=False))


def grid_of(curve: Curve) -> Grid:
    wavelengths = curve.wavelengths_nm
    return tuple(wavelengths.tolist() if isinstance(wavelengths, np.ndarray) else wavelengths)


def common_grid(curves: Sequence[Curve]) -> Grid:
    """The commonest grid, cut to the range that every curve covers."""
    grids = Counter(map(grid_of, curves))
    low, high = max(grid[0] for grid in grids), min(grid[-1] for grid in grids)
    commonest = max(grids, key=lambda grid: (grids[grid], grid))
    shared = tuple(float(nm) for nm in commonest if low - TOLERANCE_NM <= nm <= high + TOLERANCE_NM)
    if len(shared) < 2:
        ranges = sorted({f"{grid[0]:g}-{grid[-1]:g} nm" for grid in grids})
        raise BadInput(f"the spectra have no range in common: {', '.join(ranges[:5])}")
    return shared


def resample(
    target: Grid, curves: Sequence[Curve], usual: SpectraPrior | None = None
) -> tuple[Floats, dict[int, str]]:
    """Reflectance [curves, bands], and the reason for each row that is left at zero."""
    if len(curves) == 1 and grid_of(curves[0]) == target:
        return np.array(curves[0].reflectance, dtype=float, ndmin=2), {}
    rows_by_grid: defaultdict[Grid, list[int]] = defaultdict(list)
    for row, curve in enumerate(curves):
        rows_by_grid[grid_of(curve)].append(row)
    reflectance = np.zeros((len(curves), len(target)))
    refused: dict[int, str] = {}
    for grid, rows in rows_by_grid.items():
        plan = None if grid == target else _resampling(grid, target)
        if isinstance(plan, str):
            refused |= dict.fromkeys(rows, plan)
            continue
        values = np.array([curves[row].reflectance for row in rows], dtype=float)
        if plan is not None:
            values = np.einsum("nbk,bk->nb", values[:, plan[0]], plan[1])
            if usual and (mending := usual.mending(grid, target)):
                values = values @ mending[0] + mending[1]
        if len(rows) == len(curves):
            return values, refused
        reflectance[rows] = values
    return reflectance, refused


def evidence_weights(target: Grid, curves: Sequence[Curve]) -> Floats | None:
    """What each curve's evidence is worth [curves, 1], or None if all are on the target grid.

    Training calibrated only measured bands, so interpolated ones must not be as sure.
    """
    weights = [
        1.0 if grid == target else _evidence_weight(grid, target) for grid in map(grid_of, curves)
    ]
    return None if min(weights) == 1 else np.array(weights)[:, None]


@lru_cache(maxsize=64)
def _evidence_weight(source: Grid, target: Grid) -> float:
    return float(1 / (1 + (_offsets_nm(source, target).mean() / HALF_WEIGHT_NM) ** 4))


def _offsets_nm(source: Grid, target: Grid) -> Floats:
    """From each target band to the nearest source band."""
    bands, _ = _interpolation(np.array(source), np.array(target), 2)
    return np.asarray(np.abs(np.take(source, bands) - np.array(target)[:, None]).min(axis=1))


@lru_cache(maxsize=64)
def _resampling(source: Grid, target: Grid) -> tuple[Ints, Floats] | str:
    """For each target band, its four nearest source bands and their cubic (Lagrange) weights."""
    if source[0] > target[0] + TOLERANCE_NM or source[-1] < target[-1] - TOLERANCE_NM:
        return (
            f"the reading covers {source[0]:g}-{source[-1]:g} nm, "
            f"and the model needs {target[0]:g}-{target[-1]:g} nm"
        )
    have, want = np.array(source), np.clip(target, source[0], source[-1])
    above = np.searchsorted(have, want).clip(1, len(have) - 1)
    gaps = have[above] - have[above - 1]
    between = np.minimum(have[above] - want, want - have[above - 1]) > TOLERANCE_NM
    too_wide = between & (gaps > np.maximum(MAX_GAP_NM, 2 * np.gradient(want)) + TOLERANCE_NM)
    if too_wide.any():
        band = above[too_wide.argmax()]
        return f"the reading has no band between {have[band - 1]:g} and {have[band]:g} nm"
    return _interpolation(have, want, 4)


def _interpolation(have: Floats, want: Floats, points: int) -> tuple[Ints, Floats]:
    points = min(points, len(have))
    bands = (np.searchsorted(have, want) - points // 2).clip(0, len(have) - points)[
        :, None
    ] + np.arange(points)
    nodes, weights = have[bands], np.ones(bands.shape)
    for own in range(points):
        for other in set(range(points)) - {own}:
            weights[:, own] *= (want - nodes[:, other]) / (nodes[:, own] - nodes[:, other])
    return bands, weights


def _matrix(have: Floats, want: Floats, points: int) -> Floats:
    """Interpolation as a matrix [want, have]."""
    matrix = np.zeros((len(want), len(have)))
    np.put_along_axis(matrix, *_interpolation(have, want, points), axis=1)
    return matrix


def _mending(
    mean: Floats, covariance: Floats, source: Grid, target: Grid
) -> tuple[Floats, Floats] | None:
    if _offsets_nm(source, target).max() <= TOLERANCE_NM:
        return None
    have, want = np.array(source), np.array(target)
    there, back = _matrix(want, have, 4), _matrix(have, want.clip(have[0], have[-1]), 4)
    # A band off the model's grid tells of those on it only as well as cubic and linear agree.
    slack = there - _matrix(want, have, 2)
    doubt = np.vecdot(slack @ (covariance + np.outer(mean, mean)), slack)
    apart = 5 * np.abs(want - want[:, None]) / (want[-1] - want[0])
    prior = covariance + FREEDOM * (1 + apart) * np.exp(-apart)
    trip = back @ there
    seen = trip @ prior @ trip.T + (back * doubt) @ back.T + 1e-11 * np.eye(len(want))
    matrix: Floats = np.linalg.solve(seen, trip @ prior)
    return matrix, mean - trip @ mean @ matrix
