"""Every message of the MQTT contract. Building one checks it, whoever builds it."""

import re
import uuid
from datetime import UTC, datetime
from operator import lt
from typing import Annotated, Any, ClassVar, TypedDict

from msgspec import Meta, Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key, normalise_name

Time = Annotated[datetime, Meta(tz=True, description="RFC 3339, with its offset from UTC")]
SizeMm = tuple[float, float, float]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SPECULAR = {"sci": "SCI", "included": "SCI", "true": "SCI"} | {
    "sce": "SCE",
    "excluded": "SCE",
    "false": "SCE",
}


class Stamp(TypedDict):
    id: str
    time: datetime


def stamp() -> Stamp:
    """A new ID and the present time, as in `Move(**stamp(), slab="B-1", location="yard")`."""
    return {"id": str(uuid.uuid4()), "time": datetime.now(UTC)}


def check_text(field: str, text: str) -> str:
    """IDs and names are any printable text."""
    if not text.strip():
        raise BadInput(f"`{field}` is empty")
    if len(text) > limits.MAX_TEXT_LENGTH:
        raise BadInput(f"`{field}` is longer than {limits.MAX_TEXT_LENGTH} characters")
    if _CONTROL.search(text):
        raise BadInput(f"`{field}` holds a control character: {text!r}")
    return text


def _check_optional(**fields: str | None) -> None:
    for field, text in fields.items():
        if text is not None:
            check_text(field, text)


def _name(field: str, text: str | None) -> str | None:
    """An optional name, tidied. Forms and spreadsheets send a blank for none."""
    return check_text(field, normalise_name(text)) if text and text.strip() else None


def _check_ids(field: str, ids: list[str]) -> None:
    if not 0 < len(ids) <= limits.MAX_IDS_IN_MESSAGE:
        raise BadInput(f"`{field}` lists {len(ids)} IDs; give 1 to {limits.MAX_IDS_IN_MESSAGE}")
    seen = set()
    for text in ids:
        if check_text(field, text) in seen:
            raise BadInput(f"`{field}` lists {text!r} twice")
        seen.add(text)


def _size(size: Any) -> SizeMm:
    if not (
        isinstance(size, list | tuple)
        and len(size) == 3
        and all(isinstance(side, int | float) and 0 < side <= 100_000 for side in size)
    ):
        raise BadInput("`size_mm` must be length, width and thickness, each above 0 and to 100,000")
    return float(size[0]), float(size[1]), float(size[2])


class Message(Struct, kw_only=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    """What every message but a status has. `stage` defaults to the station's."""

    id: str
    time: Time
    stage: str | None = None

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" not in vars(cls):
            cls.kind = cls.__name__.lower()

    def __post_init__(self) -> None:
        if not 0 < len(self.id) <= limits.MAX_TEXT_LENGTH:
            raise BadInput(f"`id` must have 1 to {limits.MAX_TEXT_LENGTH} characters")
        if not 1970 <= self.time.year < 9999:
            raise BadInput(f"`time` must be in the years 1970 to 9998: {self.time.isoformat()}")
        self.stage = _name("stage", self.stage)


class Measurement(Message, kw_only=True):
    """A look at a slab's face. Its finish and wetness change its colour."""

    slab: str
    finish: str | None = None
    wet: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("slab", self.slab)
        self.finish = _name("finish", self.finish and name_key(self.finish))


class Spectrum(Measurement, kw_only=True):
    """One spectrophotometer reading, with reflectance as a fraction. `specular` is SCI or SCE."""

    wavelengths_nm: list[float]
    reflectance: list[float]
    specular: str | bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_curve(self.wavelengths_nm, self.reflectance)
        if self.specular is not None:
            mode = _SPECULAR.get(name_key(str(self.specular)))
            if mode is None:
                raise BadInput(f"`specular` must be SCI or SCE, not {self.specular!r:.40}")
            self.specular = mode


def check_curve(wavelengths_nm: list[float], reflectance: list[float]) -> None:
    """Refuses numbers that cannot be a reflectance spectrum."""
    bands = len(wavelengths_nm)
    if bands != len(reflectance):
        raise BadInput(
            f"`wavelengths_nm` and `reflectance` differ in length: {bands} and {len(reflectance)}"
        )
    if not 2 <= bands <= limits.MAX_BANDS:
        raise BadInput(f"`wavelengths_nm` has {bands} bands; give 2 to {limits.MAX_BANDS}")
    if not all(map(lt, wavelengths_nm, wavelengths_nm[1:])):
        raise BadInput("`wavelengths_nm` must be in increasing order, with none repeated")
    if not (wavelengths_nm[0] >= 100 and wavelengths_nm[-1] <= 30_000):
        raise BadInput("`wavelengths_nm` must be nanometres, from 100 to 30,000")
    if (total := sum(reflectance)) != total:
        raise BadInput("`reflectance` holds NaN; every value must be a finite number")
    if (highest := max(reflectance)) > limits.MAX_REFLECTANCE:
        raise BadInput(
            f"`reflectance` reaches {highest:g}, which looks like percent; send a fraction (0 to 1)"
        )
    if (lowest := min(reflectance)) < limits.MIN_REFLECTANCE:
        raise BadInput(f"`reflectance` is negative: {lowest:g}")


class Frame(Measurement, kw_only=True):
    """A photo. The payload is the image; these fields travel as MQTT 5 user properties."""

    mm_per_pixel: float | None = None
    unlabelled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mm_per_pixel is not None and not 0 < self.mm_per_pixel < 1000:
            raise BadInput(f"`mm_per_pixel` must be above 0 and below 1000: {self.mm_per_pixel}")


class Label(Message, kw_only=True):
    """Declares a slab's variety, by name or by the colour code on its edge."""

    slab: str
    variety: str | None = None
    colour_code: str | None = None
    by: str | None = None
    finish: str | None = None
    size_mm: SizeMm | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("slab", self.slab)
        self.variety = _name("variety", self.variety)
        self.colour_code = _name("colour_code", self.colour_code)
        self.by = _name("by", self.by)
        self.finish = _name("finish", self.finish and name_key(self.finish))
        if self.variety is None and self.colour_code is None:
            raise BadInput("a label needs `variety` or `colour_code`")
        if self.size_mm is not None:
            self.size_mm = _size(self.size_mm)


class Cut(Message, kw_only=True):
    """A block, slab or piece became `pieces`. `size_mm` is one size for all, or one a piece."""

    slab: str
    pieces: list[str]
    size_mm: list[float | list[float]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("slab", self.slab)
        _check_ids("pieces", self.pieces)
        if self.size_mm is not None and len(self.sizes()) != len(self.pieces):
            raise BadInput("`size_mm` must be one size for all pieces, or one for each piece")

    def sizes(self) -> list[SizeMm | None]:
        """Each piece's size, in the order of `pieces`."""
        if self.size_mm is None:
            return [None] * len(self.pieces)
        if self.size_mm and isinstance(self.size_mm[0], list):
            return [_size(size) for size in self.size_mm]
        return [_size(self.size_mm)] * len(self.pieces)


class Packing(Message, kw_only=True):
    container: str
    slabs: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("container", self.container)
        _check_ids("slabs", self.slabs)


class Pack(Packing):
    """Slabs or pieces went into a crate or bundle."""


class Unpack(Packing):
    """Slabs or pieces came out of a crate or bundle."""


class Handling(Message, kw_only=True):
    """Something done to one slab, or to a container with all that it held at the time."""

    slab: str | None = None
    container: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.slab is None) == (self.container is None):
            raise BadInput(f"a {self.kind} needs either `slab` or `container`")
        _check_optional(slab=self.slab, container=self.container)


class Move(Handling, kw_only=True):
    """A slab or container is now at `location`."""

    location: str

    def __post_init__(self) -> None:
        super().__post_init__()
        self.location = check_text("location", normalise_name(self.location))


class Disposal(Handling, kw_only=True):
    order: str | int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.order = None if self.order is None else _name("order", str(self.order))


class Ship(Disposal):
    """A slab or container left the plant."""


class Return(Disposal):
    """A shipped slab or container came back."""


class Scrap(Disposal):
    """A slab, or what a container held, was thrown away."""


class Decide(Message, kw_only=True):
    """A person settles a slab's variety, whatever was declared or measured so far."""

    slab: str
    variety: str
    by: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("slab", self.slab)
        self.variety = check_text("variety", normalise_name(self.variety))
        self.by = check_text("by", normalise_name(self.by))


class Retract(Message, kw_only=True):
    """Takes back the message that `station` sent with the ID `message`."""

    station: str
    message: str
    by: str

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("station", self.station)
        self.by = check_text("by", normalise_name(self.by))
        if not 0 < len(self.message) <= limits.MAX_TEXT_LENGTH:
            raise BadInput(f"`message` must have 1 to {limits.MAX_TEXT_LENGTH} characters")


class Status(Struct, kw_only=True):
    """A station's health. It is retained, and its last will has `online` false.

    `instance` differs for each running agent, which shows two that share a name.
    """

    online: bool = True
    time: Time | None = None
    stage: str | None = None
    instance: str | None = None
    backlog: int = 0
    backlog_age_s: float = 0
    warnings: list[str] = []


class Refusal(Struct):
    """Why a message was rejected. `sha256` is of its payload."""

    id: str | None
    sha256: str
    reason: str


class Ack(Struct):
    """The server's answer. A station may forget every message that it names."""

    stored: list[str]
    rejected: list[Refusal]


KINDS: dict[str, type[Message]] = {
    kind.kind: kind
    for kind in (
        *(Spectrum, Frame, Label, Cut, Pack, Unpack),
        *(Move, Ship, Return, Scrap, Decide, Retract),
    )
}
