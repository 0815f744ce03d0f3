"""Every message of the MQTT contract. Building one checks it, whoever builds it."""

import re
import uuid
from datetime import UTC, datetime
from functools import lru_cache
from operator import lt
from typing import Annotated, Any, ClassVar, TypedDict

from msgspec import Meta, Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key, normalise_id, normalise_name

Time = Annotated[datetime, Meta(tz=True, description="RFC 3339, with its offset from UTC")]
SizeMm = tuple[float, float, float]

MAX_ATTRIBUTES = 100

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


@lru_cache(maxsize=8192)
def check_id(field: str, text: str) -> str:
    """The ID in its normal form.

    One that is all invisible stays as it is, since stored facts may have such an ID.
    """
    return normalise_id(check_text(field, text)) or text


def _order(order: str | int | None) -> str | None:
    return None if order is None else _name("order", normalise_id(str(order)))


def _required_order(order: str | int) -> str:
    return check_text("order", _order(order) or "")


def _positive(**fields: float | None) -> None:
    for field, value in fields.items():
        if value is not None and not 0 < value <= 1e9:
            raise BadInput(f"`{field}` must be a number above 0: {value}")


def _name(field: str, text: str | None) -> str | None:
    """An optional name, tidied. Forms and spreadsheets send a blank for none."""
    return check_text(field, normalise_name(text)) if text and text.strip() else None


def _check_ids(field: str, ids: list[str], *, fewest: int = 1, repeats: bool = False) -> list[str]:
    """The IDs in their normal form. Two spellings of one ID count once."""
    if not fewest <= len(ids) <= limits.MAX_IDS_IN_MESSAGE:
        most = limits.MAX_IDS_IN_MESSAGE
        raise BadInput(f"`{field}` lists {len(ids)} IDs; give {fewest} to {most}")
    seen = set()
    for text in ids:
        if text in seen and not repeats:
            raise BadInput(f"`{field}` lists {text!r} twice")
        seen.add(text)
    return list(dict.fromkeys(check_id(field, text) for text in ids))


def check_attributes(attributes: dict[str, str]) -> dict[str, str]:
    if len(attributes) > MAX_ATTRIBUTES:
        raise BadInput(f"`attributes` has {len(attributes)} names; give at most {MAX_ATTRIBUTES}")
    return {
        check_text("attributes", normalise_name(name)): _name(f"attributes.{name:.40}", text) or ""
        for name, text in sorted(attributes.items())
    }


def _check_time(field: str, time: datetime | None) -> None:
    if time is not None and not 1970 <= time.year < 9999:
        raise BadInput(f"`{field}` must be in the years 1970 to 9998: {time.isoformat()}")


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
        _check_time("time", self.time)
        self.stage = _name("stage", self.stage)


class Measurement(Message, kw_only=True):
    """A measurement of a slab's face. Its finish and wetness change its colour.

    `from_file_name` says that `slab` was read from a file's name, which cannot hold every
    separator. It then stands for the one known ID that differs only in case or separators.
    """

    slab: str
    finish: str | None = None
    wet: bool = False
    from_file_name: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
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
    """Declares a slab's variety, by name or by the colour code on its edge.

    `new_variety` confirms that a name which the catalogue lacks is no typing mistake.
    """

    slab: str
    variety: str | None = None
    colour_code: str | None = None
    by: str | None = None
    finish: str | None = None
    size_mm: SizeMm | None = None
    new_variety: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
        self.variety = _name("variety", self.variety)
        self.colour_code = _name("colour_code", self.colour_code)
        self.by = _name("by", self.by)
        self.finish = _name("finish", self.finish and name_key(self.finish))
        if self.variety is None and self.colour_code is None:
            raise BadInput("a label needs `variety` or `colour_code`")
        if self.size_mm is not None:
            self.size_mm = _size(self.size_mm)


class Describe(Message, kw_only=True):
    """Gives a stone's size, finish or attributes, and changes no variety.

    An empty text removes its attribute. With no optional field, the stone passed this stage.
    """

    slab: str
    size_mm: SizeMm | None = None
    finish: str | None = None
    attributes: dict[str, str] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
        self.finish = _name("finish", self.finish and name_key(self.finish))
        self.attributes = check_attributes(self.attributes)
        if self.size_mm is not None:
            self.size_mm = _size(self.size_mm)

    @property
    def is_bare(self) -> bool:
        return not (self.size_mm or self.finish or self.attributes)


class Cut(Message, kw_only=True):
    """A block, slab or piece became `pieces`. `size_mm` is one size for all, or one a piece.

    `slab` may be among its own pieces: that is the remnant, which takes the new size.
    """

    slab: str
    pieces: list[str]
    size_mm: list[float | list[float] | None] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
        pieces = _check_ids("pieces", self.pieces)
        if self.size_mm is not None and len(self.sizes()) != len(self.pieces):
            raise BadInput("`size_mm` must be one size for all pieces, or one for each piece")
        if len(pieces) < len(self.pieces) and self.size_mm and self._has_a_size_for_each():
            sizes = dict(zip(map(normalise_id, self.pieces), self.size_mm, strict=True))
            self.size_mm = list(sizes.values())
        self.pieces = pieces

    def sizes(self) -> list[SizeMm | None]:
        """Each piece's size, in the order of `pieces`."""
        if self.size_mm is None:
            return [None] * len(self.pieces)
        if self._has_a_size_for_each():
            return [None if size is None else _size(size) for size in self.size_mm]
        return [_size(self.size_mm)] * len(self.pieces)

    def _has_a_size_for_each(self) -> bool:
        return any(not isinstance(first, int | float) for first in (self.size_mm or ())[:1])


class Packing(Message, kw_only=True):
    container: str
    slabs: list[str]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.container = check_id("container", self.container)
        self.slabs = _check_ids("slabs", self.slabs)


class Pack(Packing, kw_only=True):
    """Slabs or pieces went into a crate or bundle, whose load is for `order`."""

    order: str | int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.order = _order(self.order)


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
        if self.slab is not None:
            self.slab = check_id("slab", self.slab)
        if self.container is not None:
            self.container = check_id("container", self.container)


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
        self.order = _order(self.order)


class Ship(Disposal):
    """A slab or container left the plant."""


class Return(Disposal):
    """A shipped slab or container came back."""


class Scrap(Disposal):
    """A slab, or what a container held, was thrown away."""


class Instruction(Handling, kw_only=True):
    """What the person `by` says about a slab or a container."""

    by: str
    reason: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.by = check_text("by", normalise_name(self.by))
        self.reason = _name("reason", self.reason)


class Hold(Instruction):
    """The stone, and all that is or will be cut from it, must not leave."""


class Release(Instruction):
    """Ends the holds on the stone, and on all that is cut from it."""


class Dismiss(Instruction, kw_only=True):
    """Closes the alerts of the kind `alert`, or of every kind, that have arisen so far.

    A mismatch or an unknown stone is closed by `decide` instead.
    """

    alert: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.alert = _name("alert", self.alert)


class Offcut(Message, kw_only=True):
    """Says whether a stone that was found by its grain is a piece of its own, or a close-up."""

    slab: str
    is_offcut: bool
    by: str

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
        self.by = check_text("by", normalise_name(self.by))


class Order(Message, kw_only=True):
    """What a load is checked against. The latest one for an order replaces the others."""

    order: str | int
    customer: str | None = None
    variety: str | None = None
    thickness_mm: float | None = None
    area_m2: float | None = None
    max_delta_e: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.order = _required_order(self.order)
        self.customer = _name("customer", self.customer)
        self.variety = _name("variety", self.variety)
        _positive(
            thickness_mm=self.thickness_mm, area_m2=self.area_m2, max_delta_e=self.max_delta_e
        )


class Reservation(Message, kw_only=True):
    order: str | int
    slabs: list[str]
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.order = _required_order(self.order)
        self.slabs = _check_ids("slabs", self.slabs)
        self.by = _name("by", self.by)


class Reserve(Reservation):
    """Sets stone aside for an order, with all that is cut from it. The first reservation holds."""


class Unreserve(Reservation):
    """Frees stone that is reserved for this order."""


class Count(Message, kw_only=True):
    """All that a stocktake found at `location`. It changes no record."""

    location: str
    slabs: list[str]
    containers: list[str] = []
    by: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.location = check_text("location", normalise_name(self.location))
        self.slabs = _check_ids("slabs", self.slabs, fewest=0, repeats=True)
        self.containers = _check_ids("containers", self.containers, fewest=0, repeats=True)
        self.by = _name("by", self.by)


class Decide(Message, kw_only=True):
    """A person settles a slab's variety, whatever was declared or measured so far."""

    slab: str
    variety: str
    by: str
    new_variety: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.slab = check_id("slab", self.slab)
        self.variety = check_text("variety", normalise_name(self.variety))
        self.by = check_text("by", normalise_name(self.by))


class Retract(Message, kw_only=True):
    """Takes back one message that `station` sent with the ID `message`.

    Where that ID was used again, `message_time` or `digest` (as in a trace) says which is meant.
    Without them it is the latest one up to this retraction's time.
    """

    station: str
    message: str
    by: str
    message_time: Time | None = None
    digest: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_text("station", self.station)
        _check_time("message_time", self.message_time)
        self.by = check_text("by", normalise_name(self.by))
        if not 0 < len(self.message) <= limits.MAX_TEXT_LENGTH:
            raise BadInput(f"`message` must have 1 to {limits.MAX_TEXT_LENGTH} characters")
        if self.digest is not None and not re.fullmatch("[0-9a-f]{16}", self.digest):
            raise BadInput("`digest` must be 16 hexadecimal digits, as a trace gives them")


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
        *(Describe, Hold, Release, Order, Reserve, Unreserve, Count, Dismiss, Offcut),
    )
}
