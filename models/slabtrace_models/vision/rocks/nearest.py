"""The nearest-class decision that both of the paper's rules share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin


class NearestClass(ClassifierMixin, BaseEstimator, ABC):
    classes_: NDArray[Any]

    @abstractmethod
    def distances(self, features: NDArray[Any]) -> NDArray[np.float64]:
        """A row for each photo and a column for each class."""

    def decision_function(self, features: NDArray[Any]) -> NDArray[np.float64]:
        return -self.distances(features)

    def predict(self, features: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.classes_[self.distances(features).argmin(axis=1)])

    def novelty(self, features: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray(self.distances(features).min(axis=1))
