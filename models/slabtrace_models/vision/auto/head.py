"""The default method's head: shrinkage LDA, solved in the span of the training images."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.base import BaseEstimator, ClassifierMixin


class Discriminant(ClassifierMixin, BaseEstimator):
    def __init__(self, shrinkage: float = 0.3) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: NDArray[Any], y: NDArray[Any]) -> Self:
        self.classes_, index = np.unique(y, return_inverse=True)
        self.mean_, self.scale_ = X.mean(axis=0), X.std(axis=0) + 1e-6
        z = ((X - self.mean_) / self.scale_).astype(np.float64)
        means = np.stack([z[index == c].mean(axis=0) for c in range(len(self.classes_))])
        within = z - means[index]
        gram = within @ within.T + self.shrinkage * len(z) * np.eye(len(z))
        self.coef_ = (means.T - within.T @ solve(gram, within @ means.T)) / z.shape[1]
        self.intercept_ = -0.5 * np.einsum("cd,dc->c", means, self.coef_)
        return self

    def decision_function(self, X: NDArray[Any]) -> NDArray[np.float64]:
        scores: NDArray[np.float64] = (X - self.mean_) / self.scale_ @ self.coef_ + self.intercept_
        return scores

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])
