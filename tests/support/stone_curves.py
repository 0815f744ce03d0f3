"""Readings of a few made-up stones."""

import numpy as np

GRID = list(range(400, 701, 10))

_RISE = np.linspace(0, 1, len(GRID))
_CURVES = {
    "Grey": 0.35 + 0 * _RISE,
    "Red": 0.10 + 0.35 * _RISE**3,
    "Green": 0.10 + 0.2 * np.sin(np.pi * _RISE) ** 4,
    "Stranger": 0.5 + 0.4 * np.cos(9 * _RISE),
}


def reflectance(stone, seed):
    """A noisy reading of one of four plainly different stones."""
    rng = np.random.default_rng(seed)
    return (
        (_CURVES[stone] * rng.normal(1, 0.02) + rng.normal(0, 0.002, len(GRID))).round(4).tolist()
    )
