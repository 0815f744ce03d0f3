"""An image method: fixed features of the pixels, and a head that learns from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabtrace.errors import BadInput
from slabtrace_models.data.images import Rgb, blank_reason, decode_image
from slabtrace_models.segmentation import scene
from slabtrace_models.segmentation.piece import NO_STONE, Piece
from slabtrace_models.vision.cache import cached, cached_bytes


class BlankFrame(BadInput):
    """A sound image that shows no stone. It gets no variety and teaches none."""


@dataclass(frozen=True)
class ImageMethod:
    """`features` learns nothing, so it can be cached; a model file stores only the fitted head.

    Attributes:
        features: Takes what `cut_out` gives, or else the whole frame.
        head: Makes a new scikit-learn classifier with `decision_function` or `predict_proba`.
        extractor: Names the features with their version, such as "fast-1", and must change
            whenever they do. Methods with the same features share it.
        max_side: Images are reduced to this first.
        training_views: The features that replace an image's own in training, one view a row.
        cut_out: Cuts one piece out of the frame.
        altered: The features of copies in other light, focus and scale, one a row.
        backbones: The networks whose weights it needs.
    """

    features: Callable[[Any], NDArray[Any]]
    head: Callable[[], Any]
    extractor: str
    max_side: int | None = None
    training_views: Callable[[Any], NDArray[Any]] | None = None
    cut_out: Callable[[Rgb, Piece], Any] | None = None
    altered: Callable[[Any], NDArray[Any]] | None = None
    backbones: tuple[str, ...] = ()

    def describe(self, data: bytes, piece: Piece | None = None) -> NDArray[np.float32]:
        """The features of a piece in an image file, by default the largest. They are cached.

        Raises BlankFrame for a frame with no stone in it, and BadInput for a bad file.
        """
        return self._cached(self.extractor, self.features, data, piece)

    def training_rows(self, data: bytes) -> NDArray[np.float32]:
        """The rows that a head learns from for one image: [views, features]."""
        return self._rows("views", self.training_views or self.features, data)

    def altered_rows(self, data: bytes) -> NDArray[np.float32]:
        """The features of an image's altered copies: [copies, features]."""
        assert self.altered
        return self._rows("altered", self.altered, data)

    def _rows(
        self, name: str, features: Callable[[Any], NDArray[Any]], data: bytes
    ) -> NDArray[np.float32]:
        rows = self._cached(f"{self.extractor}/{name}", features, data, None)
        return rows.reshape(-1, len(self.describe(data)))

    def _cached(
        self, name: str, features: Callable[[Any], NDArray[Any]], data: bytes, piece: Piece | None
    ) -> NDArray[np.float32]:
        def extract() -> NDArray[np.float32]:
            return np.asarray(features(self._subject(data, piece)), dtype=np.float32).ravel()

        if self.cut_out or piece:
            name += f"/pieces-{scene.VERSION}/{piece.outline.tolist() if piece else 'largest'}"
        return cached(name, data, extract)

    def _subject(self, data: bytes, piece: Piece | None) -> Any:
        """A method that takes whole frames gets a piece's face only where there are several."""
        rgb = decode_image(data, self.max_side)
        if reason := blank_reason(rgb):
            raise BlankFrame(reason)
        if self.cut_out is None:
            is_one_of_several = piece and len(scene.read_scene(data).pieces) > 1
            return piece.face(rgb).pixels if piece and is_one_of_several else rgb
        piece = piece or next(iter(scene.read_scene(data).pieces), None)
        if piece is None:
            raise BlankFrame(NO_STONE)
        return self.cut_out(rgb, piece)


def photo_advice(data: bytes) -> str | None:
    """What is wrong with an image file's view of its largest piece. Cached, like features."""

    def find() -> bytes:
        return (scene.read_scene(data).advice or "").encode()

    return cached_bytes(f"advice-{scene.VERSION}", data, find).decode() or None
