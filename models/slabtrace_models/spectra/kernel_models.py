"""The kernel classifiers that `auto` chooses among, and how one is fitted.

Each takes some views of the spectrum, measures distance in units of the scatter within a variety,
and fits kernel ridge regression to one column a class.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from slabtrace_models.calibration.novelty import class_means, whitening
from slabtrace_models.data.arrays import Floats, Ints, squared_distances
from slabtrace_models.spectra.compiled import ROUNDING
from slabtrace_models.spectra.parameters import Affine, EnsembleMember
from slabtrace_models.spectra.predictors import centre_rows
from slabtrace_models.spectra.views import band_filter, view_features

# The kernel is one half at this many median distances.
WIDTH = 3.0


@dataclass(frozen=True)
class KernelModelSpec:
    """`part` and `blur` are as in `band_filter`.

    `shrinkage` draws the within-variety covariance towards a sphere. `between` magnifies its part
    that lies between specimens, which is what misleads on new stone.
    """

    views: tuple[str, ...]
    part: tuple[float, float] = (0, 1)
    blur: float = 1
    shrinkage: float = 1e-3
    between: float = 1
    ridge: float = 0.02


_SLOPES = ("log slopes", "shape slopes")
_PATTERNS = (*_SLOPES, "slope pattern")

# The sturdiest come first: they win ties, and serve where nothing can be held out.
KERNEL_MODELS = (
    KernelModelSpec(("colour",), blur=3, shrinkage=0.1, ridge=0.2),
    KernelModelSpec((*_SLOPES, "body slopes"), blur=3),
    KernelModelSpec(_SLOPES, blur=2),
    KernelModelSpec(("log slopes", "slope pattern"), shrinkage=0.01),
    KernelModelSpec(_SLOPES),
    KernelModelSpec(_SLOPES, shrinkage=1e-4, between=3),
    KernelModelSpec(_PATTERNS, part=(0, 2 / 3)),
    KernelModelSpec(_PATTERNS, part=(1 / 3, 1)),
    KernelModelSpec(_PATTERNS, part=(1 / 3, 1), shrinkage=1e-4, between=3),
)


def fit_member(spec: KernelModelSpec, X: Floats, labels: Ints, specimens: Ints) -> EnsembleMember:
    bands = band_filter(X.shape[1], spec.part, spec.blur)
    features = view_features(X @ bands, spec.views)
    embed = _embedding(spec, features, labels, specimens)
    points = onto_sphere(embed(features))
    chosen = centre_rows(labels)
    centres = points[chosen]
    width = WIDTH * _median_distance(centres[:: 1 + len(centres) // 200])
    vote = _ridge(closeness(points, centres, width), chosen, labels, spec.ridge)
    return EnsembleMember(bands, spec.views, embed, centres, width, vote)


def onto_sphere(points: Floats) -> Floats:
    """Far from the centre only direction counts, so a stronger shade stays near its variety."""
    lifted = np.ones((len(points), points.shape[1] + 1))
    lifted[:, :-1] = points
    lifted /= np.sqrt(np.vecdot(lifted, lifted))[:, None]
    return lifted


def closeness(points: Floats, centres: Floats, width: float) -> Floats:
    """1 / (1 + distance / width) on the unit sphere."""
    values: Floats = (points * (-2 / width**2)) @ centres.T
    values += (2 + ROUNDING) / width**2
    np.sqrt(values, out=values)
    values += 1
    return np.reciprocal(values, out=values)


def _embedding(spec: KernelModelSpec, features: Floats, labels: Ints, specimens: Ints) -> Affine:
    """Centres and whitens, then stretches up to twofold the directions that part the varieties."""
    mean = features.mean(axis=0)
    metric = _whitener(spec, features, labels, specimens)
    means = class_means(features, labels) @ metric
    _, gaps, axes = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    metric += metric @ (axes.T * (gaps**2 / (gaps**2 + len(means)))) @ axes
    squares = (((features - mean) @ metric) ** 2).sum(axis=1)
    metric /= np.sqrt(np.median(squares) / 2) + 1e-9
    return Affine(metric, -mean @ metric)


def _whitener(spec: KernelModelSpec, features: Floats, labels: Ints, specimens: Ints) -> Floats:
    """Whitens the scatter within varieties, giving less say to readings that lie far out."""
    within = features - class_means(features, labels)[labels]
    own = np.unique(specimens, return_inverse=True)[1]
    within += spec.between * class_means(within, own)[own]
    within -= within.mean(axis=0)
    if not np.abs(within).max() > 1e-9:
        return np.eye(features.shape[1])
    metric = whitening(within, spec.shrinkage)
    for _ in range(3):
        squares = ((within @ metric) ** 2).sum(axis=1)
        lengths = np.sqrt(squares + 0.2 * np.median(squares) + 1e-6)
        metric = whitening(within / lengths[:, None], spec.shrinkage)
    squares = ((within @ metric) ** 2).mean(axis=1)
    return np.asarray(metric / np.sqrt(np.median(squares) + 1e-3 * squares.mean()))


def _median_distance(points: Floats) -> float:
    squares = squared_distances(points, points)
    apart = squares[squares > 1e-9]
    return float(np.sqrt(np.median(apart))) if len(apart) else 1.0


def _ridge(kernel: Floats, centres: Ints, labels: Ints, ridge: float) -> Affine:
    """`kernel` is [readings, centres]. With fewer centres than readings, by Nyström's method."""
    targets = np.eye(labels.max() + 1)[labels]
    shares = targets.mean(axis=0)
    identity = np.eye(len(centres))
    if len(centres) == len(labels):
        system, right = kernel + ridge * identity, targets - shares
    else:
        system = kernel.T @ kernel + ridge * kernel[centres] + 1e-6 * identity
        right = kernel.T @ (targets - shares)
    return Affine(solve(system, right, assume_a="pos", check_finite=False), shares)
