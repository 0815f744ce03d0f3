"""Messages as the ledger keeps them."""

from array import array
from datetime import datetime

from msgspec import Struct

from slabtrace.messages import (
    Cut,
    Decide,
    Frame,
    Label,
    Measurement,
    Move,
    Pack,
    Retract,
    Return,
    Scrap,
    Ship,
    Spectrum,
    Unpack,
)
from slabtrace.records import Lab, Place
from slabtrace.verdicts import Score


class Reading(Measurement, kw_only=True, tag="spectrum"):
    """A spectrum with its curve packed as 32-bit floats, which no instrument outdoes."""

    kind = "spectrum"

    grid: bytes
    values: bytes
    specular: str | None = None

    def __post_init__(self) -> None:
        """It was checked as a Spectrum; reading it back need not pay for that again."""

    @classmethod
    def of(cls, spectrum: Spectrum) -> "Reading":
        return cls(
            id=spectrum.id,
            time=spectrum.time,
            stage=spectrum.stage,
            slab=spectrum.slab,
            finish=spectrum.finish,
            wet=spectrum.wet,
            specular=None if spectrum.specular is None else str(spectrum.specular),
            grid=array("f", spectrum.wavelengths_nm).tobytes(),
            values=array("f", spectrum.reflectance).tobytes(),
        )

    @property
    def wavelengths_nm(self) -> list[float]:
        return _unpack(self.grid)

    @property
    def reflectance(self) -> list[float]:
        return _unpack(self.values)


def _unpack(packed: bytes) -> list[float]:
    return [float(f"{value:.7g}") for value in array("f", packed)]


class Photo(Frame, kw_only=True, tag="frame"):
    """A frame by reference: the file store has its bytes under `image`, their SHA-256."""

    kind = "frame"

    image: str


Body = (
    Reading | Photo | Label | Cut | Pack | Unpack | Move | Ship | Return | Scrap | Decide | Retract
)


class Fact(Struct, kw_only=True, omit_defaults=True):
    """A station's message, and what the ledger has noted about it.

    `digest` stands for the station, ID and content. `arrived` is kept only where the message's
    time was in the future. `taught` is the variety under which the labelled stream last carried it.
    """

    station: str
    message: Body
    digest: bytes
    arrived: datetime | None = None
    reused: bool = False
    retracted: bool = False
    score: Score | None = None
    lab: Lab | None = None
    place: Place | None = None
    taught: str | None = None

    @property
    def time(self) -> datetime:
        return self.arrived or self.message.time

    def order(self) -> tuple[datetime, str, str, bytes]:
        """Facts are ordered by time, then station, then ID."""
        return self.arrived or self.message.time, self.station, self.message.id, self.digest
