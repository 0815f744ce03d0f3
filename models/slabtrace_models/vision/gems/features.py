"""The paper's 33 feature sets. A set's name lists its parts, as in `rgb8+lbp8r1`."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from slabtrace_models.vision.gems.colour import histogram, kmeans_colour
from slabtrace_models.vision.gems.cooccurrence import GLCM_PROPERTIES, glcm_property, haralick
from slabtrace_models.vision.gems.lbp import lbp_histogram
from slabtrace_models.vision.gems.segmentation import Channel, Pixels, stone_mask
from slabtrace_models.vision.gems.segmented import SegmentedPhoto, Space

_SPACES = get_args(Space)
_CIRCLES = [(points, radius) for points in (8, 16, 24) for radius in (1, 3)]

PARTS: dict[str, Callable[[SegmentedPhoto], NDArray[np.float64]]] = {
    **{f"{space}-kmeans": partial(kmeans_colour, space=space) for space in _SPACES},
    **{f"{s}{bins}": partial(histogram, space=s, bins=bins) for s in _SPACES for bins in (4, 8)},
    **{f"lbp{p}r{r}": partial(lbp_histogram, points=p, radius=r) for p, r in _CIRCLES},
    **{name.lower(): partial(glcm_property, name=name) for name in GLCM_PROPERTIES},
    "haralick": haralick,
}

BEST_FEATURE_SET = "rgb8+lbp8r1"
FEATURE_SETS = (
    *(name for s in _SPACES for name in (f"{s}-kmeans", f"{s}4", f"{s}8", f"{s}4+{s}8")),
    *(f"{colour}+haralick" for colour in ("rgb4", "rgb8", "hsv4", "hsv8")),
    *(f"rgb8+{name.lower()}" for name in GLCM_PROPERTIES),
    *(f"rgb8+lbp{points}r{radius}" for points, radius in _CIRCLES),
    *(f"{colour}+lbp8r1" for colour in ("rgb4", "hsv4", "hsv8", "rgb4+rgb8")),
    "rgb4+rgb8+lbp8r1+lbp24r3",
)


def gem_features(
    rgb: Pixels, feature_set: str = BEST_FEATURE_SET, channel: Channel | None = None
) -> NDArray[np.float32]:
    stone = SegmentedPhoto(rgb, stone_mask(rgb, channel))
    return np.concatenate([PARTS[part](stone) for part in feature_set.split("+")], dtype=np.float32)
