"""Fixed transforms of a spectrum that separate its brightness from its shape.

A view is linear in a few terms of the reading, so a fitted model can fold it into its matrices.
"""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from slabtrace_models.data.arrays import Floats

# Keeps the noise of a black stone, or of a flat spectrum, from being magnified without limit.
LOG_OFFSET = 0.01
LEAST_SPREAD = 0.001
# Finer grids are averaged down to this, since their slopes would be mostly noise.
MAX_BANDS = 48
FEWEST_BANDS = 6

# A term's name, and a linear function of that term.
Piece = tuple[str, Callable[[Floats], Floats]]


def _slopes(rows: Floats) -> Floats:
    return rows[..., 1:] - rows[..., :-1]


def _level(divisor: float) -> Piece:
    """The mean log reflectance, scaled down so that it weighs like a few bands."""
    return "logs", lambda logs: logs.mean(axis=1, keepdims=True) / divisor


VIEWS: dict[str, list[Piece]] = {
    "colour": [("colour", np.asarray), _level(4)],
    "log slopes": [("logs", _slopes), _level(20)],
    "shape slopes": [("shape", lambda shape: _slopes(shape) / 3), _level(30)],
    "slope pattern": [("pattern", lambda t: t / 5), ("strength", lambda t: t / 5), _level(5)],
    "body slopes": [("body", lambda body: _slopes(body) / 2), _level(30)],
}


def pieces_of(views: Iterable[str]) -> list[Piece]:
    return [piece for view in views for piece in VIEWS[view]]


def view_features(reflectance: Floats, views: Iterable[str]) -> Floats:
    """The views of readings [n, bands], side by side."""
    pieces, bands = pieces_of(views), reflectance.shape[1]
    found = terms(reflectance, dict(pieces), shares(bands, bands), shares(bands - 1, bands - 1))
    return np.hstack([linear(found[term]) for term, linear in pieces])


def shares(count: int, padded: int) -> Floats:
    """The weights that average the first `count` values."""
    return np.asarray((np.arange(padded) < count) / count)


def terms(
    reflectance: Floats, wanted: Collection[str], band_shares: Floats, slope_shares: Floats
) -> dict[str, Floats]:
    """At least the wanted terms. Bands run along the last axis, and padding repeats the last."""
    logs = np.log(np.maximum(reflectance, 0.0) + LOG_OFFSET)
    found = {"logs": logs}
    if "colour" in wanted:
        found["colour"] = np.exp(logs - np.vecdot(logs, band_shares)[..., None])
    if "shape" in wanted or "body" in wanted:
        found["shape"] = shape = reflectance / _spread(reflectance, band_shares)
    if "body" in wanted:
        # Above the darkest band, which is mostly the gloss that the surface adds to every band.
        found["body"] = np.log(shape - (shape.min(axis=-1, keepdims=True) - 0.3))
    if "pattern" in wanted:
        # Where the slopes are, apart from how strong: more of a pigment keeps its pattern.
        slopes = _slopes(logs)
        strength = _spread(slopes, slope_shares)
        found["pattern"], found["strength"] = slopes / strength, np.log(strength)
    return found


def _spread(rows: Floats, weights: Floats) -> Floats:
    centred = rows - np.vecdot(rows, weights)[..., None]
    spread: Floats = np.sqrt(np.vecdot(centred * centred, weights)) + LEAST_SPREAD
    return spread[..., None]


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
