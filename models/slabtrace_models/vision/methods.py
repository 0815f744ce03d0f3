"""Image methods by name."""

import os
from importlib import import_module

from slabtrace.errors import BadInput
from slabtrace_models.vision.method import ImageMethod

# Each has `find(name) -> ImageMethod | None` and `NAMES`, a phrase that lists its methods. They
# load one at a time, so the default never pays for the papers' libraries.
FAMILIES = ("auto", "gems", "rocks")
DEFAULT_VARIABLE = "SLABTRACE_IMAGE_METHOD"


def method_to_train(name: str) -> str:
    """The name itself, except that the environment may say what "auto" stands for."""
    return (name == "auto" and os.environ.get(DEFAULT_VARIABLE)) or name


def image_method(name: str) -> ImageMethod:
    known = []
    for family in FAMILIES:
        methods = import_module(f"slabtrace_models.vision.{family}.methods")
        method: ImageMethod | None = methods.find(name)
        if method is not None:
            return method
        known.append(methods.NAMES)
    raise BadInput(f"there is no image method {name!r}; there are {'; '.join(known)}")
