"""The method named "auto"."""

from slabtrace_models.vision.auto.features import features
from slabtrace_models.vision.auto.head import Discriminant
from slabtrace_models.vision.method import ImageMethod

NAMES = "auto"
AUTO = ImageMethod(features, Discriminant, extractor="auto-1", max_side=4096)


def find(name: str) -> ImageMethod | None:
    return AUTO if name in ("auto", "fast") else None
