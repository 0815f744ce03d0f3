"""Fixed ways of looking at a spectrum that part its brightness from its shape."""

from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from slabtrace_models.arrays import Floats

# Keeps the noise of a black stone, or of a flat spectrum, from being magnified without limit.
LOG_OFFSET = 0.01
LEAST_SPREAD = 0.001
# Finer grids are averaged down to this, since their slopes would be mostly noise.
MAX_BANDS = 48
FEWEST_BANDS = 6


class Views:
    """The views of a batch of readings [n, bands]. They share their intermediate steps.

    Each ends in the mean log reflectance, scaled down so that it weighs like a few bands.
    """

    def __init__(self, reflectance: Floats) -> None:
        self.reflectance = reflectance
        self.logs = np.log(np.maximum(reflectance, 0) + LOG_OFFSET)
        self.level = _mean(self.logs)
        self.log_slopes = _slopes(self.logs)
        self.spread = _spread(reflectance)

    def joined(self, names: Iterable[str]) -> Floats:
        return np.concatenate([column for name in names for column in VIEWS[name](self)], axis=1)


def band_filter(bands: int, part: tuple[float, float], blur: float) -> Floats:
    """The matrix that keeps a `part` of the range, and averages about `blur` bands into one."""
    first, end = round(part[0] * bands), round(part[1] * bands)
    if end - first < FEWEST_BANDS:
        first, end = 0, bands
    step = blur * max(1, bands / MAX_BANDS)
    count = min(max(round((end - first) / step), FEWEST_BANDS), end - first)
    if count == end - first:
        return np.eye(bands)[:, first:end]
    offsets = np.arange(bands)[:, None] - np.linspace(first, end - 1, count)
    weights = np.exp(-2 * (offsets * count / (end - first)) ** 2)
    weights[weights < 1e-9] = 0  # Subnormal numbers would slow every product.
    return np.asarray(weights / weights.sum(axis=0))


def _mean(rows: Floats) -> Floats:
    """On one reading `mean` and `std` would spend most of their time on their arguments."""
    return np.asarray(rows.dot(_shares(rows.shape[1])))


def _spread(rows: Floats) -> Floats:
    centred = rows - _mean(rows)
    return np.sqrt(_mean(centred * centred)) + LEAST_SPREAD


@cache
def _shares(bands: int) -> Floats:
    return np.full((bands, 1), 1 / bands)


def _slopes(rows: Floats) -> Floats:
    return rows[:, 1:] - rows[:, :-1]


def _slope_pattern(views: Views) -> list[Floats]:
    """Where the slopes are, apart from how strong: more of a pigment keeps its pattern."""
    strength = _spread(views.log_slopes)
    return [views.log_slopes / (5 * strength), np.log(strength) / 5, views.level / 5]


def _body_slopes(views: Views) -> list[Floats]:
    """Above the darkest band, which is mostly the gloss that the surface adds to every band."""
    body = views.reflectance - views.reflectance.min(axis=1, keepdims=True)
    return [_slopes(np.log(body / views.spread + 0.3)) / 2, views.level / 30]


VIEWS: dict[str, Callable[[Views], list[Floats]]] = {
    "colour": lambda v: [np.exp(v.logs - v.level), v.level / 4],
    "log slopes": lambda v: [v.log_slopes, v.level / 20],
    "shape slopes": lambda v: [_slopes(v.reflectance) / (3 * v.spread), v.level / 30],
    "slope pattern": _slope_pattern,
    "body slopes": _body_slopes,
}
