"""The gemstone paper's methods by name."""

from functools import partial

from slabtrace_models.vision.gems.classifiers import CLASSIFIERS, GemClassifier
from slabtrace_models.vision.gems.features import BEST_FEATURE_SET, FEATURE_SETS, gem_features
from slabtrace_models.vision.gems.transfer import LastLayer, centre_features, view_features
from slabtrace_models.vision.method import ImageMethod

NAMES = (
    "gem-paper, gem-resnet18, gem-resnet50, and gem:FEATURES:CLASSIFIER as listed by "
    "`slabtrace compare --list`"
)
MAX_SIDE_PX = 4096  # the paper's largest photo has 3,947


def find(name: str) -> ImageMethod | None:
    match name.split(":"):
        case ["gem-paper"]:
            return find(f"gem:{BEST_FEATURE_SET}:forest:untuned")
        case ["gem-resnet18" | "gem-resnet50"]:
            return _transfer(name.removeprefix("gem-"))
        case ["gem", features, classifier, *rest] if rest in ([], ["untuned"]):
            if features in FEATURE_SETS and classifier in CLASSIFIERS:
                return _combination(features, classifier, search=not rest)
    return None


def _combination(feature_set: str, classifier: str, search: bool) -> ImageMethod:
    return ImageMethod(
        features=partial(gem_features, feature_set=feature_set),
        head=partial(GemClassifier, classifier, search),
        extractor=f"gem-{feature_set}-2",
        max_side=MAX_SIDE_PX,
    )


def _transfer(network: str) -> ImageMethod:
    return ImageMethod(
        features=partial(centre_features, network=network),
        head=LastLayer,
        extractor=f"gem-{network}-1",
        max_side=MAX_SIDE_PX,
        training_views=partial(view_features, network=network),
        backbones=(network,),
    )
