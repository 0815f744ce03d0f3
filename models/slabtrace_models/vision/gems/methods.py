"""The gemstone paper's methods by name."""

from functools import partial

from slabtrace_models.vision.gems.classifiers import CLASSIFIERS, GemClassifier
from slabtrace_models.vision.gems.features import BEST_FEATURE_SET, FEATURE_SETS, gem_features
from slabtrace_models.vision.method import ImageMethod

NAMES = "gem-paper, and gem:FEATURES:CLASSIFIER as listed by `slabtrace compare --list`"
MAX_SIDE_PX = 4096  # the paper's largest photo has 3,947


def find(name: str) -> ImageMethod | None:
    if name == "gem-paper":
        return combination(BEST_FEATURE_SET, "forest", search=False)
    match name.split(":"):
        case ["gem", features, classifier] if (
            features in FEATURE_SETS and classifier in CLASSIFIERS
        ):
            return combination(features, classifier, search=True)
    return None


def combination(feature_set: str, classifier: str, search: bool) -> ImageMethod:
    return ImageMethod(
        features=partial(gem_features, feature_set=feature_set),
        head=partial(GemClassifier, classifier, search),
        extractor=f"gem-{feature_set}-1",
        max_side=MAX_SIDE_PX,
    )
