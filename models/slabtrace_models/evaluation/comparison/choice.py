"""Resolves the options of `compare` into method names."""

from collections.abc import Collection, Sequence

from slabtrace.errors import BadInput
from slabtrace_models.vision.gems.classifiers import CLASSIFIERS
from slabtrace_models.vision.gems.features import BEST_FEATURE_SET, FEATURE_SETS
from slabtrace_models.vision.methods import image_method


def chosen_methods(
    methods: Sequence[str], feature_sets: Sequence[str], classifiers: Sequence[str], search: bool
) -> list[str]:
    """The named methods, then each feature set with each classifier.

    Feature sets default to the paper's best and classifiers to all seven, unless only methods are
    named. A wrong name is refused here, before any long work.
    """
    names = list(methods)
    if feature_sets or classifiers or not methods:
        names += [
            f"gem:{feature_set}:{classifier}{'' if search else ':untuned'}"
            for feature_set in _among(FEATURE_SETS, feature_sets, "feature set")
            or [BEST_FEATURE_SET]
            for classifier in _among(CLASSIFIERS, classifiers, "classifier") or CLASSIFIERS
        ]
    for name in names:
        image_method(name)
    return list(dict.fromkeys(names))


def _among(known: Collection[str], asked: Sequence[str], noun: str) -> list[str]:
    for name in asked:
        if name != "all" and name not in known:
            raise BadInput(f"there is no {noun} {name!r}; there are {', '.join(known)}, and all")
    return list(known if "all" in asked else asked)
