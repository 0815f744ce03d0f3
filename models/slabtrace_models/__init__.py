"""Reads spectra and photos, trains models, and identifies and matches stone. See docs/python.md."""

from typing import TYPE_CHECKING

from slabtrace.lazy import lazy_exports

if TYPE_CHECKING:
    from slabtrace_models.api import identify, identify_pieces, load, match, read, save, train
    from slabtrace_models.data.samples import Curve, Example, Picture
    from slabtrace_models.inference.model import Model

__all__ = [
    "Curve",
    "Example",
    "Model",
    "Picture",
    "identify",
    "identify_pieces",
    "load",
    "match",
    "read",
    "save",
    "train",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "api": ["identify", "identify_pieces", "load", "match", "read", "save", "train"],
        "data.samples": ["Curve", "Example", "Picture"],
        "inference.model": ["Model"],
    },
)
