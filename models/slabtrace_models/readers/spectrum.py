"""The spectra that readers return."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from slabtrace_models.data.samples import Curve


class NamedSpectrum(Struct):
    """One reading, with reflectance as fractions. `specular` is SCI, SCE or not known."""

    name: str
    wavelengths_nm: list[float]
    reflectance: list[float]
    specular: str | None = None
    label: str | None = None
    specimen: str | None = None
    finish: str | None = None
    wet: bool = False

    @property
    def is_unnamed(self) -> bool:
        """Whether a reader has numbered it, for want of a name in its file."""
        return bool(re.fullmatch(r"spectrum \d+", self.name))

    def curve(self) -> Curve:
        return Curve(self.wavelengths_nm, self.reflectance, self.specular, self.finish, self.wet)


class RawSpectrum(NamedTuple):
    """A spectrum still on its file's scale. `locate` says where in the file a band stands."""

    spectrum: NamedSpectrum
    locate: Callable[[int], str]
