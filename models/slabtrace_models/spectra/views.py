"""Fixed ways of looking at a spectrum that part its brightness from its shape."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from slabtrace_models.arrays import Floats

# Keeps the noise of a black stone, or of a flat spectrum, from being magnified without limit.
LOG_OFFSET = 0.01
LEAST_SPREAD = 0.001


class Views:
    """The views of a batch of readings [n, bands]. They share their intermediate steps.

    Each ends in the mean log reflectance, scaled down so that it weighs like a few bands.
    """

    def __init__(self, reflectance: Floats) -> None:
        self.reflectance = reflectance
        self.logs = logarithm(reflectance)
        self.level = self.logs.mean(axis=1, keepdims=True)

    def joined(self, names: Iterable[str]) -> Floats:
        return np.hstack([column for name in names for column in VIEWS[name](self)])

    @cached_property
    def log_slopes(self) -> Floats:
        return self.logs[:, 1:] - self.logs[:, :-1]

    @cached_property
    def spread(self) -> Floats:
        return _spread(self.reflectance)

    @cached_property
    def log_spread(self) -> Floats:
        return _spread(self.logs)


def logarithm(reflectance: Floats) -> Floats:
    return np.log(np.maximum(reflectance, 0) + LOG_OFFSET)


def _spread(rows: Floats) -> Floats:
    spread: Floats = rows.std(axis=1, keepdims=True) + LEAST_SPREAD
    return spread


VIEWS: dict[str, Callable[[Views], list[Floats]]] = {
    "colour": lambda v: [np.exp(v.logs - v.level), v.level / 4],
    "shape": lambda v: [
        (v.reflectance - v.reflectance.mean(axis=1, keepdims=True)) / v.spread,
        np.log(v.spread),
        v.level,
    ],
    "log slopes": lambda v: [v.log_slopes, v.level / 20],
    "shape slopes": lambda v: [np.diff(v.reflectance) / (3 * v.spread), v.level / 30],
    "log shape slopes": lambda v: [
        v.log_slopes / v.log_spread,
        np.log(v.log_spread) / 10,
        v.level / 10,
    ],
}
