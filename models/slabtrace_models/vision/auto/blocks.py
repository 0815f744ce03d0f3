"""The parts of the feature vector, in order: `fast` has the first group, and `auto` both."""

from math import prod
from typing import NamedTuple

COLOUR_KNOTS = (6, 13, 13)


class FeatureBlock(NamedTuple):
    """The head scales a block so that its variance over the training images is `weight`."""

    size: int
    weight: float


FAST_BLOCKS = {
    "patches 3": FeatureBlock(384, 0.5),
    "patches 6": FeatureBlock(384, 1),
    "patches 9": FeatureBlock(384, 1),
    "spread 8": FeatureBlock(384, 1),
    "class 8": FeatureBlock(384, 0.5),
    "last patches": FeatureBlock(384, 1.5),
    "last class": FeatureBlock(384, 4),
    "texture": FeatureBlock(64 * 65 // 2, 1.5),
    "stage 2": FeatureBlock(128, 1),
    "stage 3": FeatureBlock(256, 1),
    "colour": FeatureBlock(prod(COLOUR_KNOTS), 0.15),
}
SIGLIP_DEPTHS = (4, 7, 10)
SIGLIP_BLOCKS = {
    "siglip pooled": FeatureBlock(768, 14),
    **{f"siglip patches {depth}": FeatureBlock(768, 2) for depth in SIGLIP_DEPTHS},
}
