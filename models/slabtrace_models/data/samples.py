"""Spectra, pictures and labelled examples: a model's inputs. Light to import."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Curve:
    """One spectrum, with reflectance as a fraction. `specular` is SCI, SCE or None (unstated)."""

    wavelengths_nm: "Sequence[float] | NDArray[np.float64]"
    reflectance: "Sequence[float] | NDArray[np.float64]"
    specular: str | None = None
    finish: str | None = None
    wet: bool = False


@dataclass(slots=True, eq=False)
class Picture:
    """One image file. `data` is its bytes, or a function that fetches them when they are needed."""

    data: bytes | Callable[[], bytes]
    name: str = ""
    finish: str | None = None
    wet: bool = False
    mm_per_pixel: float | None = None
    sha256: str | None = None

    def read(self) -> bytes:
        return self.data() if callable(self.data) else self.data


@dataclass(slots=True, eq=False)
class Example:
    """A sample of a known variety.

    Examples of one variety with one `specimen` are never split between training and testing.
    Where stone differs by block, name the block. None makes the example a specimen of its own.
    """

    sample: Curve | Picture
    variety: str
    specimen: str | None = None
    name: str = ""
