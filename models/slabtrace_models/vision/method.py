"""What an image method is: fixed features of the pixels, and a head that learns from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace.errors import BadInput
from slabtrace_models.images import Rgb, blank_reason, decode_image
from slabtrace_models.vision.cache import cached


class BlankFrame(BadInput):
    """A sound image that shows no stone. It gets no variety and teaches none."""


@dataclass(frozen=True)
class ImageMethod:
    """`features` learns nothing, so it can be cached; a model file stores only the fitted head.

    `head` makes a new scikit-learn classifier with `decision_function` or `predict_proba`.
    `extractor` names the features with their version, such as "auto-1", and must change whenever
    they do. Methods with the same features share it. Images are reduced to `max_side` first.
    """

    features: Callable[[Rgb], NDArray[Any]]
    head: Callable[[], Any]
    extractor: str
    max_side: int | None = None

    def describe(self, data: bytes) -> NDArray[np.float32]:
        """The features of an image file's bytes, from the cache if it has them.

        Raises BlankFrame for a frame with no stone in it, and BadInput for a bad file.
        """
        return cached(self.extractor, data, self._extract)

    def _extract(self, data: bytes) -> NDArray[np.float32]:
        rgb = decode_image(data, self.max_side)
        if reason := blank_reason(rgb):
            raise BlankFrame(reason)
        return np.asarray(self.features(rgb), dtype=np.float32)
