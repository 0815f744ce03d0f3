"""Turns what a device measured into messages."""

import re
import uuid
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict

from slabtrace.messages import Frame, Message, Spectrum, stamp
from slabtrace_models.readers import NamedSpectrum

NEW_ID = re.compile(r".+-[0-9A-F]{10}")


@dataclass(frozen=True)
class Surface:
    """What is known of the face that is measured, apart from whose it is."""

    finish: str | None = None
    wet: bool = False
    mm_per_pixel: float | None = None
    unlabelled: bool = False
    from_file_name: bool = False

    def frame(self, slab: str) -> Frame:
        return Frame(**stamp(), slab=slab, **vars(self))

    def spectrum(self, slab: str, reading: NamedSpectrum) -> Spectrum:
        return Spectrum(
            **stamp(),
            slab=slab,
            wavelengths_nm=reading.wavelengths_nm,
            reflectance=reading.reflectance,
            specular=reading.specular,
            finish=self.finish or reading.finish,
            wet=self.wet or reading.wet,
            from_file_name=self.from_file_name,
        )


def new_slab_id(station: str) -> str:
    """For a piece that bears no mark. It fits `NEW_ID`."""
    return f"{station}-{uuid.uuid4().hex[:10].upper()}"


def content_of(message: Message) -> dict[str, Any]:
    """What two messages share if they say the same thing."""
    return asdict(message) | {"id": None, "time": None}
