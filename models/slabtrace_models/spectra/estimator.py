"""The scikit-learn base class of the spectral classifiers."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from slabtrace_models.data.arrays import Floats, Ints
from slabtrace_models.spectra.predictors import Predictor

# Small enough that a batch's kernel matrix stays in the processor's cache.
BATCH = 256


class SpectralClassifier(ClassifierMixin, BaseEstimator):
    """Takes raw reflectance [readings, bands]. Subclasses give `_predictor`."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=2, ensure_min_features=2)
        with warnings.catch_warnings(action="ignore"):  # One reading a class is allowed.
            check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        specimens = np.arange(len(X)) if groups is None else np.asarray(groups)
        self.predictor_ = self._predictor(X, labels, specimens)
        return self

    def decision_function(self, X: Any) -> Floats:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Any:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Any) -> Floats:
        X = checked(self, X)
        if len(X) <= BATCH:
            return self.predictor_(X)
        return np.vstack([self.predictor_(X[row : row + BATCH]) for row in range(0, len(X), BATCH)])

    def _predictor(self, X: Floats, labels: Ints, specimens: Ints) -> Predictor:
        raise NotImplementedError


def checked(estimator: Any, X: Any) -> Floats:
    """scikit-learn's checks cost more than a prediction, so plainly sound input skips them."""
    bands = getattr(estimator, "n_features_in_", None)
    plain = type(X) is np.ndarray and X.dtype == float and X.shape[1:] == (bands,)
    if not (plain and len(X) and np.isfinite(X).all()):
        check_is_fitted(estimator)
        X = validate_data(estimator, X, dtype=float, reset=False)
    return np.asarray(X)
