"""What an image method is: fixed features of the pixels, and a head that learns from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace.errors import BadInput
from slabtrace_models.data.images import Rgb, blank_reason, decode_image
from slabtrace_models.vision.cache import cached


class BlankFrame(BadInput):
    """A sound image that shows no stone. It gets no variety and teaches none."""


@dataclass(frozen=True)
class ImageMethod:
    """`features` learns nothing, so it can be cached; a model file stores only the fitted head.

    `head` makes a new scikit-learn classifier with `decision_function` or `predict_proba`.
    `extractor` names the features with their version, such as "auto-1", and must change whenever
    they do. Methods with the same features share it. Images are reduced to `max_side` first.
    `training_views` gives the features of several altered copies, one a row, for a method that
    trains on those.
    """

    features: Callable[[Rgb], NDArray[Any]]
    head: Callable[[], Any]
    extractor: str
    max_side: int | None = None
    training_views: Callable[[Rgb], NDArray[Any]] | None = None

    def describe(self, data: bytes) -> NDArray[np.float32]:
        """The features of an image file's bytes, from the cache if it has them.

        Raises BlankFrame for a frame with no stone in it, and BadInput for a bad file.
        """
        return self._cached(self.extractor, self.features, data)

    def training_rows(self, data: bytes) -> NDArray[np.float32]:
        """The rows that a head learns from for one image: [views, features]."""
        features = self.describe(data)
        if self.training_views is None:
            return features[None]
        views = self._cached(f"{self.extractor}/views", self.training_views, data)
        return views.reshape(-1, len(features))

    def _cached(
        self, name: str, features: Callable[[Rgb], NDArray[Any]], data: bytes
    ) -> NDArray[np.float32]:
        def extract() -> NDArray[np.float32]:
            rgb = decode_image(data, self.max_side)
            if reason := blank_reason(rgb):
                raise BlankFrame(reason)
            return np.asarray(features(rgb), dtype=np.float32).ravel()

        return cached(name, data, extract)
