"""The parts of the default method's feature vector, in order."""

from math import prod
from typing import NamedTuple

COLOUR_KNOTS = (6, 13, 13)


class Block(NamedTuple):
    """The head scales a block so that its variance over the training images is `weight`."""

    size: int
    weight: float


BLOCKS = {
    "patches 3": Block(384, 0.5),
    "patches 6": Block(384, 1),
    "patches 9": Block(384, 1),
    "spread 8": Block(384, 1),
    "class 8": Block(384, 0.5),
    "last patches": Block(384, 1.5),
    "last class": Block(384, 4),
    "texture": Block(64 * 65 // 2, 1.5),
    "stage 2": Block(128, 1),
    "stage 3": Block(256, 1),
    "colour": Block(prod(COLOUR_KNOTS), 0.15),
}
