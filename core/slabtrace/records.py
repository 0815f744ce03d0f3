"""What the ledger says of slabs and containers, and the events that announce each change."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from slabtrace.messages import SizeMm
from slabtrace.verdicts import Rank

SlabStatus = Literal["confirmed", "unverified", "mismatch", "identified", "uncertain", "unknown"]
Source = Literal["declared", "inherited", "measured"]
State = Literal["in_stock", "cut", "shipped", "scrapped"]
Lab = tuple[float, float, float]
Point = tuple[float, float]

AlertKind = Literal[
    "mismatch", "unknown_stone", "doubtful_packed", "doubtful_shipped", "mixed_crate", "off_shade"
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


class Alert(Struct, frozen=True):
    """Something about the stone that a person should look at."""

    kind: AlertKind
    text: str


class Flag(Struct, frozen=True):
    """Something odd about the messages, such as a slab with two parents."""

    kind: FlagKind
    text: str


class Place(Struct, frozen=True):
    """Where a piece's grain was found, in the pixels of the photo `image` of `slab`.

    `whole` says that the piece is all of that stone, and so is that stone under a new ID.
    """

    slab: str
    image: str
    centre: Point
    outline: tuple[Point, ...]
    whole: bool = False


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

    @property
    def origin(self) -> str | None:
        """The ID next above it in its family: its own former one, or else its parent's."""
        return self.same_as or self.parent

    @property
    def is_stock(self) -> bool:
        """Whether it counts as a stone in the plant, and not as a mis-scan or a former ID."""
        return self.state == "in_stock" and not self.void and self.renamed_to is None


class Container(Struct, kw_only=True):
    """A crate or bundle, with what it holds now."""

    id: str
    slabs: list[str] = []
    location: str | None = None
    state: State = "in_stock"
    alerts: list[Alert] = []


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    """An entry of the events stream. Readers resume from its `event_id`."""

    event_id: str = ""


class SlabChanged(Event, kw_only=True, tag="slab"):
    """A record changed. `stations` sent the messages about this slab that changed it."""

    slab: str
    record: Record
    stations: list[str] = []


class ContainerChanged(Event, kw_only=True, tag="container"):
    container: str
    record: Container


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
