"""The default for spectra: the mean of three kernel classifiers, chosen by specimen.

Each takes a view of the spectrum, measures distance in units of the scatter within a variety,
and fits kernel ridge regression to one column a class.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve

from slabtrace_models.arrays import Floats, Ints, squared_distances
from slabtrace_models.calibration import fit_sharpness, log_loss
from slabtrace_models.folds import specimen_folds
from slabtrace_models.novelty import class_means, whitening
from slabtrace_models.spectra.machines import Affine, Committee, Member, closeness
from slabtrace_models.spectra.paper import SpectralClassifier
from slabtrace_models.spectra.views import Views

CHOSEN = 3
FOLDS = 5
# Finer grids are averaged down to this, since their slopes would be mostly noise.
MAX_BANDS = 48
# Beyond this many readings only some are kernel centres, so time grows in step with the data.
MAX_CENTRES = 600
CENTRES_A_CLASS = 10
# The kernel is one half at this many median distances.
WIDTH = 3.0


@dataclass(frozen=True)
class Recipe:
    """`shrinkage` draws the within-variety covariance towards a sphere.

    `between` magnifies its part that lies between specimens, which is what misleads on new stone.
    `refocus` refits once, with the directions stretched that the first fit depends on most.
    """

    views: tuple[str, ...]
    shrinkage: float
    between: float = 0.0
    refocus: bool = False
    ridge: float = 0.02


# The sturdiest come first: they win ties, and serve where nothing can be held out.
RECIPES = (
    Recipe(("colour",), 0.3, ridge=0.1),
    Recipe(("log slopes",), 0.02),
    Recipe(("shape",), 0.02, between=1, ridge=0.1),
    Recipe(("log slopes", "shape slopes"), 1e-4, between=3),
    Recipe(("log shape slopes",), 1e-4, between=3),
    Recipe(("shape slopes",), 1e-4, refocus=True),
)


class KernelCommittee(SpectralClassifier):
    """`fit` takes each reading's specimen as `groups`."""

    def __init__(self, recipes: Sequence[Recipe] = RECIPES[:CHOSEN]) -> None:
        self.recipes = recipes

    def _machine(self, X: Floats, labels: Ints, specimens: Ints) -> Committee:
        binning = _binning(X.shape[1])
        views = Views(X if binning is None else X @ binning)
        members = [_fit_member(recipe, views, labels, specimens) for recipe in self.recipes]
        return Committee(binning, members)


def choose_committee(X: Floats, labels: Ints, specimens: Ints) -> KernelCommittee:
    """The recipes whose calibrated probabilities are best on held-out specimens."""
    folds = list(specimen_folds(labels, specimens, FOLDS))
    if not folds:
        return KernelCommittee()
    truth = np.concatenate([labels[held] for held in folds])

    def loss(recipe: Recipe) -> float:
        alone = KernelCommittee([recipe])
        scores = np.vstack(
            [
                alone.fit(X[~held], labels[~held], specimens[~held]).machine_(X[held])
                for held in folds
            ]
        )
        return round(log_loss(fit_sharpness(scores, truth) * scores, truth), 3)

    return KernelCommittee(sorted(RECIPES, key=loss)[:CHOSEN])


def _binning(bands: int) -> Floats | None:
    if bands <= MAX_BANDS:
        return None
    members = np.eye(MAX_BANDS)[np.arange(bands) * MAX_BANDS // bands]
    return np.asarray(members / members.sum(axis=0))


def _fit_member(recipe: Recipe, views: Views, labels: Ints, specimens: Ints) -> Member:
    features = views.joined(recipe.views)
    metric = _metric(recipe, features, labels, specimens)
    member = _fit_ridge(recipe, features, labels, metric)
    if recipe.refocus:
        member = _fit_ridge(recipe, features, labels, member.embed.matrix @ _focus(member))
    return member


def _metric(recipe: Recipe, features: Floats, labels: Ints, specimens: Ints) -> Floats:
    """Whitens the scatter within varieties, giving less say to readings that lie far out."""
    within = features - class_means(features, labels)[labels]
    own = np.unique(specimens, return_inverse=True)[1]
    within += recipe.between * class_means(within, own)[own]
    within -= within.mean(axis=0)
    if not np.abs(within).max() > 1e-9:
        return np.eye(features.shape[1])
    metric = whitening(within, recipe.shrinkage)
    for _ in range(3):
        squares = ((within @ metric) ** 2).sum(axis=1)
        lengths = np.sqrt(squares + 0.2 * np.median(squares) + 1e-6)
        metric = whitening(within / lengths[:, None], recipe.shrinkage)
    return metric


def _fit_ridge(recipe: Recipe, features: Floats, labels: Ints, metric: Floats) -> Member:
    mean, chosen = features.mean(axis=0), _centres(labels)
    points = (features - mean) @ metric
    sample = points[chosen[:: 1 + len(chosen) // 200]]
    squares = squared_distances(sample, sample)
    apart = squares[squares > 1e-9 * squares.max()]
    width = WIDTH * float(np.sqrt(np.median(apart))) if len(apart) else 1.0
    points /= width
    targets = np.eye(labels.max() + 1)[labels]
    shares = targets.mean(axis=0)
    kernel = closeness(points, points[chosen])
    if len(chosen) == len(points):
        system, right = (
            kernel[chosen] + recipe.ridge * np.eye(len(chosen)),
            targets[chosen] - shares,
        )
    else:
        system, right = (
            kernel.T @ kernel + recipe.ridge * kernel[chosen],
            kernel.T @ (targets - shares),
        )
        system += 1e-6 * np.eye(len(chosen))
    embed = Affine(metric / width, -mean @ metric / width)
    return Member(
        recipe.views, embed, points[chosen], Affine(solve(system, right, assume_a="pos"), shares)
    )


def _centres(labels: Ints) -> Ints:
    """All the rows, or else as many of each class as fit, evenly spread over its rows."""
    classes = int(labels.max()) + 1
    most = max(MAX_CENTRES, CENTRES_A_CLASS * classes)
    if len(labels) <= most:
        return np.arange(len(labels))
    owned = [np.flatnonzero(labels == label) for label in range(classes)]
    return np.concatenate(
        [
            rows[np.linspace(0, len(rows) - 1, min(len(rows), most // classes)).astype(int)]
            for rows in owned
        ]
    )


def _focus(member: Member) -> Floats:
    """The root of the mean outer product of the scores' gradients, as in recursive feature machines."""
    points, weights = member.centres, member.vote.matrix
    kernel = closeness(points, points)
    slopes = kernel**3 / (1 - kernel)
    np.fill_diagonal(slopes, 0)
    outer = np.zeros((points.shape[1], points.shape[1]))
    for column in weights.T:
        gradients = slopes @ (column[:, None] * points) - (slopes @ column)[:, None] * points
        outer += gradients.T @ gradients
    values, axes = np.linalg.eigh(outer)
    return np.asarray(axes * np.sqrt(np.maximum(values, 0) / (values.mean() + 1e-300) + 0.1))
