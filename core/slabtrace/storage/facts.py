"""Messages as the ledger keeps them."""

from array import array
from collections.abc import Iterable
from copy import copy
from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from slabtrace import messages
from slabtrace.messages import Frame, Measurement, Spectrum
from slabtrace.names import normalise_id
from slabtrace.records import Geometry, Lab, Place
from slabtrace.verdicts import Score

SortKey = tuple[datetime, str, datetime, str, bytes]

_STEPS = 10_000


class Reading(Measurement, kw_only=True, tag="spectrum"):
    """A spectrum with its curve packed as 32-bit floats, which no instrument outdoes.

    Most report ten-thousandths. Where that loses nothing, they are packed so, in half the room.
    """

    kind = "spectrum"

    grid: bytes
    values: bytes
    specular: str | None = None

    def __post_init__(self) -> None:
        """It was checked as a Spectrum, but format 1 did not normalise its ID."""
        self.slab = normalise_id(self.slab) or self.slab

    @classmethod
    def of(cls, spectrum: Spectrum) -> "Reading":
        return cls(
            id=spectrum.id,
            time=spectrum.time,
            stage=spectrum.stage,
            slab=spectrum.slab,
            finish=spectrum.finish,
            wet=spectrum.wet,
            from_file_name=spectrum.from_file_name,
            specular=None if spectrum.specular is None else str(spectrum.specular),
            grid=array("f", spectrum.wavelengths_nm).tobytes(),
            values=_pack(spectrum.reflectance),
        )

    @property
    def packing(self) -> tuple[str, int]:
        """The array type code of `values`, and what to divide them by."""
        return ("f", 1) if len(self.values) == len(self.grid) else ("h", _STEPS)

    @property
    def wavelengths_nm(self) -> list[float]:
        return list(_unpack_grid(self.grid))

    @property
    def reflectance(self) -> list[float]:
        code, divisor = self.packing
        return (
            _unpack(self.values) if code == "f" else [n / divisor for n in array(code, self.values)]
        )


def _pack(reflectance: list[float]) -> bytes:
    floats = array("f", reflectance)
    steps = [round(value * _STEPS) for value in reflectance]
    exact = array("f", [step / _STEPS for step in steps]) == floats
    return (array("h", steps) if exact else floats).tobytes()


def _unpack(packed: bytes) -> list[float]:
    return [float(f"{value:.7g}") for value in array("f", packed)]


_unpack_grid = lru_cache(maxsize=64)(_unpack)


class Photo(Frame, kw_only=True, tag="frame"):
    """A frame by reference: the file store has its bytes under `image`, their SHA-256."""

    kind = "frame"

    image: str


Body = (
    Reading
    | Photo
    | messages.Label
    | messages.Describe
    | messages.Cut
    | messages.Pack
    | messages.Unpack
    | messages.Move
    | messages.Ship
    | messages.Return
    | messages.Scrap
    | messages.Hold
    | messages.Release
    | messages.Dismiss
    | messages.Offcut
    | messages.Order
    | messages.Reserve
    | messages.Unreserve
    | messages.Count
    | messages.Decide
    | messages.Retract
)


class Fact(Struct, kw_only=True, omit_defaults=True):
    """A station's message, and what the ledger has noted about it.

    Attributes:
        digest: Stands for the station, the ID and the content.
        arrived: The time that counts, where the message's own cannot be right.
        reused: The station sent other content under the same ID.
        missed: It happened to a container after this slab had gone elsewhere.
        lab_100: L*a*b* in hundredths, which packs small. A photo has it from a fixed camera.
        taught: The variety under which the labelled stream last carried it.
        advice: How to retake a poor photo, which neither scores nor teaches.
        geometry: The size of the stone in a photo that shows all of it at a known scale.
        edges_seen: The photo shows the stone's own edges, so it is no close-up of a larger one.
        rivals: The stones whose photos all show its grain, so that none was taken for its parent.
        container_location: In a slab's share of a `pack` or `return`, where the container stood.
        container_order: In a slab's share of a `ship`, the order that the load was packed for.
    """

    station: str
    message: Body
    digest: bytes
    arrived: datetime | None = None
    reused: bool = False
    missed: bool = False
    retractions: "tuple[Fact, ...]" = ()
    score: Score | None = None
    lab_100: tuple[int, int, int] | None = None
    place: Place | None = None
    taught: str | None = None
    advice: str | None = None
    geometry: Geometry | None = None
    edges_seen: bool = False
    rivals: tuple[str, ...] = ()
    container_location: str | None = None
    container_order: str | None = None

    @property
    def time(self) -> datetime:
        return self.arrived or self.message.time

    @property
    def retracted(self) -> bool:
        """A retraction counts unless it was itself taken back."""
        return bool(self.retractions) and not all(r.retracted for r in self.retractions)

    @property
    def lab(self) -> Lab | None:
        if self.lab_100 is None:
            return None
        return self.lab_100[0] / 100, self.lab_100[1] / 100, self.lab_100[2] / 100

    def order(self) -> SortKey:
        """Facts are ordered by time, then station, then the station's own time, then ID."""
        message = self.message
        return self.arrived or message.time, self.station, message.time, message.id, self.digest

    def retraction(self, by: str) -> messages.Retract:
        """A new message that takes back exactly this one."""
        return messages.Retract(
            **messages.stamp(),
            station=self.station,
            message=self.message.id,
            by=by,
            digest=self.digest.hex(),
        )


def unretracted(facts: Iterable[Fact]) -> list[Fact]:
    """The facts that nobody has taken back."""
    return [fact for fact in facts if not (fact.retractions and fact.retracted)]


def with_finishes(facts: list[Fact], inherited: str | None) -> tuple[list[Fact], str | None]:
    """The measurements among one stone's facts, and its latest finish.

    One that states no finish comes as a copy with the stone's: the last that was stated before it,
    else the first stated after it, else the `inherited` one.
    """
    stated = [getattr(fact.message, "finish", None) for fact in facts]
    finish = next(filter(None, stated), inherited)
    measurements = []
    for fact, own in zip(facts, stated, strict=True):
        finish = own or finish
        if isinstance(message := fact.message, Measurement):
            if finish and not own:
                fact, message = copy(fact), copy(message)
                fact.message, message.finish = message, finish
            measurements.append(fact)
    return measurements, finish
