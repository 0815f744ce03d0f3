"""What the ledger says of slabs and containers, and the events that announce each change."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from slabtrace.messages import SizeMm
from slabtrace.verdicts import Measurement, Rank

SlabStatus = Literal["confirmed", "unverified", "mismatch", "identified", "uncertain", "unknown"]
Source = Literal["declared", "inherited", "measured"]
State = Literal["in_stock", "cut", "shipped", "scrapped"]
Lab = tuple[float, float, float]
Point = tuple[float, float]

ShadeSource = Literal["own", "inherited", "camera"]

AlertKind = Literal[
    "mismatch",
    "unknown_stone",
    "doubtful_packed",
    "doubtful_shipped",
    "mixed_crate",
    "off_shade",
    "unknown_id",
    "unknown_variety",
    "possible_offcut",
    "oversize_cut",
    "shipped_twice",
    "handled_when_gone",
    "reused_slab_id",
    "corrected_after_shipping",
    "wrong_clock",
    "reserved_twice",
    "held",
    "wrong_order",
    "wrong_variety",
    "wrong_thickness",
]
FlagKind = Literal[
    "future_time",
    "reused_id",
    "cycle",
    "second_parent",
    "activity_after_cut",
    "activity_after_leaving",
    "unknown_colour_code",
    "conflicting_label",
]


class Alert(Struct, frozen=True, omit_defaults=True):
    """Something about the stone that a person should look at.

    `slab` is the piece that an alert on a load is about. `likely` is the ID or the variety that
    was probably meant.
    """

    kind: AlertKind
    text: str
    slab: str | None = None
    likely: str | None = None


class Flag(Struct, frozen=True):
    """Something odd about the messages, such as a slab with two parents."""

    kind: FlagKind
    text: str


class Place(Struct, frozen=True):
    """Where a piece's grain was found, in the pixels of the photo `image` of `slab`.

    `whole` says that the piece is all of that stone, and so is that stone under a new ID.
    With `edges_seen` the outline is the piece's own; without, only the part that its photo shows.
    `share` is the outline's area over that of the stone in `image`.
    """

    slab: str
    image: str
    centre: Point
    outline: tuple[Point, ...]
    whole: bool = False
    edges_seen: bool = False
    share: float | None = None


class Geometry(Struct, frozen=True, omit_defaults=True):
    """A stone's face as measured in a photo with a known scale.

    Attributes:
        size_mm: Length and width of the smallest rectangle around it.
        area_m2: The area within its outline.
        usable_mm: Length and width of the largest rectangle inside it.
        outline: In the pixels of the photo.
    """

    size_mm: tuple[float, float]
    area_m2: float
    usable_mm: tuple[float, float] | None = None
    outline: tuple[Point, ...] = ()


class Held(Struct, frozen=True):
    """A hold that is in force. `on` is the slab or container that it was put on."""

    reason: str | None
    by: str
    time: datetime
    on: str


class Decision(Struct, frozen=True):
    """The decision that a variety rests on. `on` is the stone itself, or an ancestor."""

    variety: str
    by: str
    time: datetime
    on: str


class Record(Struct, kw_only=True):
    """A block, slab or piece. docs/messages.md explains each field."""

    id: str
    variety: str | None = None
    status: SlabStatus = "uncertain"
    source: Source | None = None
    measured: str | None = None
    confidence: float | None = None
    model: str | None = None
    parent: str | None = None
    pieces: list[str] = []
    container: str | None = None
    stage: str | None = None
    location: str | None = None
    state: State = "in_stock"
    readings: int = 0
    frames: int = 0
    ranking: list[Rank] = []
    reasons: list[str] = []
    enough: bool = False
    alerts: list[Alert] = []
    flags: list[Flag] = []
    block: str | None = None
    place: Place | None = None
    same_as: str | None = None
    renamed_to: str | None = None
    photo: str | None = None
    lab: Lab | None = None
    finish: str | None = None
    size_mm: SizeMm | None = None
    order: str | None = None
    updated: datetime | None = None
    void: bool = False
    stock: bool = False
    area_m2: float | None = None
    held: Held | None = None
    reserved: str | None = None
    attributes: dict[str, str] = {}
    shade_source: ShadeSource | None = None
    shade_readings: int = 0
    shade_error: float | None = None
    decision: Decision | None = None
    shortlist: list[str] = []
    settle_with: Measurement | None = None
    typical: bool = True
    advice: str | None = None
    geometry: Geometry | None = None
    unconfirmed: bool = False

    @property
    def origin(self) -> str | None:
        """The ID next above it in its family: its own former one, or else its parent's."""
        return self.same_as or self.parent

    @property
    def is_stone(self) -> bool:
        """Whether it is or was a stone of its own: no mis-scan, close-up or former ID."""
        return not (self.void or self.unconfirmed or self.renamed_to)

    @property
    def thickness_mm(self) -> float | None:
        """None where it is not known, as for a size that comes from a photo alone."""
        return (self.size_mm[2] or None) if self.size_mm else None


class Shipment(Struct, kw_only=True):
    """A load that left in a container, and the alerts that it left with."""

    order: str | None
    time: datetime
    slabs: list[str]
    alerts: list[Alert] = []


class Container(Struct, kw_only=True):
    """A crate or bundle, with what it holds now."""

    id: str
    slabs: list[str] = []
    location: str | None = None
    state: State = "in_stock"
    alerts: list[Alert] = []
    order: str | None = None
    shipments: list[Shipment] = []


class OrderRecord(Struct, kw_only=True):
    """What an order asks for, and its pieces. A piece is in one list: the last that applies."""

    id: str
    customer: str | None = None
    variety: str | None = None
    thickness_mm: float | None = None
    area_m2: float | None = None
    max_delta_e: float | None = None
    reserved: list[str] = []
    packed: list[str] = []
    shipped: list[str] = []
    alerts: list[Alert] = []
    updated: datetime | None = None


class LoadPiece(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the check at the dock knows of a packed piece, or of a shipped one as it left.

    `since` is when it was packed, or else when it was shipped by itself.
    """

    id: str
    since: datetime
    container: str | None = None
    shipped: datetime | None = None
    variety: str | None = None
    thickness_mm: float | None = None
    finish: str | None = None
    lab: Lab | None = None
    shade_source: ShadeSource | None = None
    shade_readings: int = 0
    shade_error: float | None = None
    block: str | None = None
    held: Held | None = None
    reserved: str | None = None
    reserved_since: datetime | None = None


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    """An entry of the events stream. Readers resume from its `event_id`."""

    event_id: str = ""


class SlabChanged(Event, kw_only=True, tag="slab"):
    """A record changed. `stations` sent the messages about this slab that changed it."""

    slab: str
    record: Record
    stations: list[str] = []


class ContainerChanged(Event, kw_only=True, tag="container"):
    """`stations` sent the messages that changed it. Its record has only the latest shipment."""

    container: str
    record: Container
    stations: list[str] = []


class AlertRaised(Event, kw_only=True, tag="alert"):
    """A new alert on a slab or a container."""

    kind: AlertKind
    text: str
    slab: str | None = None
    container: str | None = None


class Corrected(Event, kw_only=True, tag="correction"):
    """The variety of `slab` changed, and with it that of the `shipped` pieces."""

    slab: str
    was: str | None
    variety: str | None
    shipped: list[str]


class Drift(Event, kw_only=True, tag="drift"):
    """A station's measurements have moved away from the other stations'."""

    station: str
    text: str


class ModelChanged(Event, kw_only=True, tag="model"):
    model: str


AnyEvent = SlabChanged | ContainerChanged | AlertRaised | Corrected | Drift | ModelChanged


class Rejected(Struct, kw_only=True):
    """A message that was set aside. The file store has its payload under `sha256`.

    `replay` marks a sound message that crashed processing again and again.
    """

    station: str
    kind: str
    id: str | None
    sha256: str
    reason: str
    arrived: datetime
    properties: dict[str, str] = {}
    replay: bool = False


class Labelled(Struct, kw_only=True):
    """An entry of the labelled stream: a measurement whose variety a person or a code declared.

    A later entry with the same `key` corrects an earlier one, whose variety is in `corrects`.
    Its `variety` is None where the label or the measurement was taken back.
    `block` is the root of the slab's family: keep it on one side of a split.
    """

    entry_id: str = ""
    key: str
    slab: str
    block: str
    variety: str | None
    corrects: str | None = None
    kind: str
    station: str
    id: str
    time: datetime
    finish: str | None = None
    wet: bool = False
    wavelengths_nm: list[float] | None = None
    reflectance: list[float] | None = None
    specular: str | None = None
    image: str | None = None
    mm_per_pixel: float | None = None
