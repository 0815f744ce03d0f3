"""One support vector machine for each class against the rest, on one shared kernel matrix."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

Array = NDArray[Any]


class OneVersusRestSVM(BaseEstimator):
    """Takes classes numbered from 0. Probabilities are a softmax of the margins."""

    def __init__(self, kernel: str = "linear", C: float = 10, gamma: float = 0.1) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma

    def fit(self, features: Array, codes: Array) -> Self:
        gram = self._gram(features, features)
        count = int(codes.max()) + 1
        weights, self.intercepts_ = np.zeros((len(codes), count)), np.zeros(count)
        for code in range(count):
            svc = SVC(kernel="precomputed", C=self.C).fit(gram, codes == code)
            weights[svc.support_, code] = svc.dual_coef_[0]
            self.intercepts_[code] = svc.intercept_[0]
        used = weights.any(axis=1)
        self.support_, self.weights_ = features[used], weights[used]
        self.inverse_temperature_ = _inverse_temperature(gram @ weights + self.intercepts_, codes)
        return self

    def decision_function(self, features: Array) -> Array:
        return np.asarray(self._gram(features, self.support_) @ self.weights_ + self.intercepts_)

    def predict_proba(self, features: Array) -> Array:
        return np.asarray(
            softmax(self.inverse_temperature_ * self.decision_function(features), axis=1)
        )

    def _gram(self, left: Array, right: Array) -> Array:
        settings = {"gamma": self.gamma, "coef0": 0, "degree": 3}  # as in SVC
        return np.asarray(
            pairwise_kernels(left, right, self.kernel, filter_params=True, **settings)
        )


def _inverse_temperature(margins: Array, codes: Array) -> float:
    """The softmax's scale. As in Platt's method, the targets stop short of certainty."""
    doubt = 1 / (np.bincount(codes).mean() + 2)

    def loss(log_scale: float) -> float:
        logs = log_softmax(np.exp(log_scale) * margins, axis=1)
        return float(-(1 - doubt) * logs[np.arange(len(codes)), codes].mean() - doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 10), method="bounded").x))
