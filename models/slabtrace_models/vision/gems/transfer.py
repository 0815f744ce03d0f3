"""A frozen ResNet whose last layer is trained on random crops and flips, as in the paper."""

import zlib
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from slabtrace_models.data.images import Rgb

Array = NDArray[Any]

SIDE_PX = 224
VIEWS = 4
EPOCHS = 25
BATCH = 16
# The paper's 2,042 photos make this many. With fewer, its schedule would end before it had learnt.
LEAST_STEPS_AN_EPOCH = 128
MOMENTUM = 0.9


def centre_features(rgb: Rgb, network: str) -> Array:
    return np.asarray(_pooled(network, centre_crop(rgb)[None])[0])


def view_features(rgb: Rgb, network: str) -> Array:
    return _pooled(network, random_views(rgb))


def centre_crop(rgb: Rgb) -> Rgb:
    """The middle 224 px of the photo with its short side at 256 px."""
    height, width = rgb.shape[:2]
    side = min(height, width) * SIDE_PX / 256
    return _crop(rgb, (width - side) / 2, (height - side) / 2, side, side)


def random_views(rgb: Rgb, count: int = VIEWS) -> Rgb:
    """Crops of 8% to 100% of the area, each flipped at random. One photo gives the same ones."""
    random = np.random.default_rng(zlib.crc32(rgb.tobytes()))
    height, width = rgb.shape[:2]
    views = []
    for _ in range(count):
        area, aspect = random.uniform(0.08, 1) * height * width, (4 / 3) ** random.uniform(-1, 1)
        across, down = min(np.sqrt(area * aspect), width), min(np.sqrt(area / aspect), height)
        left, top = random.uniform(0, width - across), random.uniform(0, height - down)
        vertical, horizontal = random.choice([1, -1], 2)
        views.append(_crop(rgb, left, top, across, down)[::vertical, ::horizontal])
    return np.stack(views)


def _crop(rgb: Rgb, left: float, top: float, width: float, height: float) -> Rgb:
    box = (left, top, left + width, top + height)
    return np.asarray(Image.fromarray(rgb).resize((SIDE_PX,) * 2, Image.Resampling.BILINEAR, box))


def _pooled(network: str, batch: Rgb) -> Array:
    from slabtrace_models.backbones import resnet  # gem-paper needs no ONNX

    return resnet.pooled(network, batch)


class LastLayer(ClassifierMixin, BaseEstimator):
    """Softmax regression by SGD with momentum, drawing every class equally often."""

    def fit(self, features: Array, labels: Array) -> Self:
        self.classes_, codes = np.unique(labels, return_inverse=True)
        # timm's weights give features so small that the paper's rate would barely move the layer.
        self.mean_ = np.mean(features, axis=0)
        self.scale_ = float(np.std(features - self.mean_)) or 1.0
        rows = self._rows(features)
        chances = 1 / (np.bincount(codes)[codes] * len(self.classes_))
        steps = max(len(rows) // (VIEWS * BATCH), LEAST_STEPS_AN_EPOCH)
        random = np.random.default_rng(0)
        self.weights_ = np.zeros((rows.shape[1], len(self.classes_)), np.float32)
        velocity = np.zeros_like(self.weights_)
        for epoch in range(EPOCHS):
            rate = 0.001 * 0.1 ** (epoch // 7)
            for batch in random.choice(len(rows), (steps, BATCH), p=chances):
                misses = softmax(rows[batch] @ self.weights_, axis=1)
                misses[np.arange(BATCH), codes[batch]] -= 1
                velocity = MOMENTUM * velocity + rows[batch].T @ misses / BATCH
                self.weights_ -= rate * velocity
        return self

    def decision_function(self, features: Array) -> Array:
        return np.asarray(self._rows(features) @ self.weights_)

    def predict(self, features: Array) -> Array:
        return np.asarray(self.classes_[self.decision_function(features).argmax(axis=1)])

    def _rows(self, features: Array) -> Array:
        """Standardised, with a column of ones for the bias."""
        rows = np.asarray((features - self.mean_) / self.scale_, np.float32)
        return np.pad(rows, ((0, 0), (0, 1)), constant_values=1)
