"""The image methods "auto" and "fast"."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb
from slabtrace_models.vision.auto.augmentation import altered_copies
from slabtrace_models.vision.auto.blocks import FAST_BLOCKS, SIGLIP_BLOCKS
from slabtrace_models.vision.auto.features import fast_features, full_features
from slabtrace_models.vision.auto.head import Discriminant
from slabtrace_models.vision.auto.views import View, cut_out, cut_out_of_backdrop
from slabtrace_models.vision.method import ImageMethod

NAMES = "auto, fast"


def _altered_features(stone: View) -> NDArray[np.float32]:
    return np.stack([full_features(copy) for copy in altered_copies(stone)])


def _whole_frame_features(rgb: Rgb) -> NDArray[np.float32]:
    return fast_features(cut_out_of_backdrop(rgb))


FAST = ImageMethod(
    fast_features,
    Discriminant,
    extractor="fast-1",
    max_side=4096,
    cut_out=cut_out,
    backbones=("dinov2-small", "resnet18"),
)
AUTO = replace(
    FAST,
    features=full_features,
    head=partial(Discriminant, blocks=tuple(map(tuple, (FAST_BLOCKS | SIGLIP_BLOCKS).values()))),
    extractor="auto-3",
    altered=_altered_features,
    backbones=(*FAST.backbones, "siglip2-base"),
)
# The method of model files from release 0.1.0, which did not look for pieces.
WHOLE_FRAME = replace(FAST, features=_whole_frame_features, extractor="auto-1", cut_out=None)


def find(name: str) -> ImageMethod | None:
    return {"auto": AUTO, "fast": FAST, "fast:whole-frame": WHOLE_FRAME}.get(name)
