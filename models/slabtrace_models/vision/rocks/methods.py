"""The rock paper's methods by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from slabtrace_models.vision.method import ImageMethod
from slabtrace_models.vision.rocks.dictionaries import ClassDictionaries, sampled_patches
from slabtrace_models.vision.rocks.signature import NearestSignature, error_signature
from slabtrace_models.vision.rocks.variants import VARIANTS

NAMES = (
    "rock-paper, rock-paper-full, rock-dictionary, and rock-paper:VARIANT or "
    f"rock-dictionary:VARIANT for one of {', '.join(VARIANTS)}"
)
MAX_SIDE_PX = 2048

# The variants of a rule share its features, so comparing them extracts each photo once.
_RULES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "rock-paper": (partial(error_signature, trials=2, tolerance=0.003), NearestSignature),
    "rock-paper-full": (partial(error_signature, trials=10, tolerance=0), NearestSignature),
    "rock-dictionary": (sampled_patches, ClassDictionaries),
}


def find(name: str) -> ImageMethod | None:
    rule, colon, variant = name.partition(":")
    if rule not in _RULES or (colon and variant not in VARIANTS):
        return None
    features, head = _RULES[rule]
    variants = (variant,) if variant else tuple(VARIANTS)
    return ImageMethod(features, partial(head, variants), f"{rule}-2", MAX_SIDE_PX)
