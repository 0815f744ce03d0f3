"""The paper's seven classifiers, with SMOTE and the grids of its Table 1."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from slabtrace_models.vision.gems.forest import FlatForest
from slabtrace_models.vision.gems.svm import OneVersusRestSVM

Array = NDArray[Any]
Grid = dict[str, list[Any]] | list[dict[str, list[Any]]]

FOLDS = 5
SMOTE_NEIGHBOURS = 4
_SIZES = [3, 5, 7, 9]
_COSTS = [1, 10, 100]

# Each as it is used with no search, and its grid.
CLASSIFIERS: dict[str, tuple[Any, Grid]] = {
    "forest": (
        RandomForestClassifier(100, random_state=0),
        {"n_estimators": [50, 100], "max_depth": _SIZES, "min_samples_leaf": _SIZES},
    ),
    "logistic": (LogisticRegression(max_iter=300), {"C": [0.001, 0.01, 0.1, 1, 10]}),
    "svm": (
        OneVersusRestSVM(),
        [
            {"kernel": ["linear"], "C": _COSTS},  # it has no gamma
            {"kernel": ["poly", "rbf", "sigmoid"], "C": _COSTS, "gamma": [0.1, 0.01]},
        ],
    ),
    "bayes": (GaussianNB(), {"var_smoothing": [1e-9]}),
    "lda": (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5), {"shrinkage": [0, 0.5, 1]}),
    "knn": (KNeighborsClassifier(algorithm="brute"), {"n_neighbors": _SIZES}),
    "tree": (
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [10, None], "max_features": _SIZES, "min_samples_leaf": _SIZES},
    ),
}


class GemClassifier(ClassifierMixin, BaseEstimator):
    """SMOTE, then one of CLASSIFIERS. `search` tunes it by cross-validated cross-entropy."""

    def __init__(self, algorithm: str = "forest", search: bool = False) -> None:
        self.algorithm = algorithm
        self.search = search

    def fit(self, features: Array, labels: Array) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        features = _compressed(features)
        self.chosen_ = self._search(features, codes) if self.search else {}
        self.model_ = self._fitted(self.chosen_, *balanced(features, codes))
        return self

    def predict_proba(self, features: Array) -> Array:
        return np.asarray(self.model_.predict_proba(_compressed(features)))

    def predict(self, features: Array) -> Array:
        return np.asarray(self.classes_[self.predict_proba(features).argmax(axis=1)])

    def _search(self, features: Array, codes: Array) -> dict[str, Any]:
        candidates: list[dict[str, Any]] = list(ParameterGrid(CLASSIFIERS[self.algorithm][1]))
        folds = min(FOLDS, int(np.bincount(codes).min()))
        if folds < 2 or len(candidates) == 1:
            return {}
        losses = np.zeros(len(candidates))
        for learn, check in StratifiedKFold(folds).split(features, codes):
            # SMOTE comes after the split: a blend of a held-out photo would give that photo away.
            rows = balanced(features[learn], codes[learn])
            for number, settings in enumerate(candidates):
                shares = self._fitted(settings, *rows).predict_proba(features[check])
                losses[number] += log_loss(codes[check], shares)
        return candidates[int(losses.argmin())]

    def _fitted(self, settings: dict[str, Any], features: Array, codes: Array) -> Any:
        model = clone(CLASSIFIERS[self.algorithm][0]).set_params(**settings)
        if self.algorithm == "knn":
            model.n_neighbors = min(model.n_neighbors, len(features))
        if self.algorithm == "lda" and len(features) == len(self.classes_):
            features, codes = np.tile(features, (2, 1)), np.tile(codes, 2)  # it needs spare rows
        with warnings.catch_warnings():
            # A search tries poor settings on purpose, and few photos a variety is no mistake.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(features, codes)
        if self.algorithm in ("forest", "tree"):
            return FlatForest(getattr(model, "estimators_", [model]))
        return model


def _compressed(features: Array) -> Array:
    """A square root for shares and a logarithm for large values, so that none drowns the rest."""
    features = np.asarray(features, np.float64)
    return np.asarray(np.copysign(np.arcsinh(np.sqrt(abs(features))), features))


def balanced(features: Array, codes: Array) -> tuple[Array, Array]:
    """SMOTE up to the largest class. A class of one photo has no neighbour, so it is repeated."""
    counts = np.bincount(codes)
    if counts.min() == counts.max():
        return features, codes
    from imblearn.over_sampling import SMOTE  # slow to load, and of no use in identifying

    rows = np.concatenate([np.arange(len(codes)), np.flatnonzero(counts[codes] == 1)])
    neighbours = min(SMOTE_NEIGHBOURS, int(np.bincount(codes[rows]).min()) - 1)
    smote = SMOTE(k_neighbors=neighbours, random_state=0)
    features, codes = smote.fit_resample(features[rows], codes[rows])
    return features, codes
