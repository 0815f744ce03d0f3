"""All that the ledger stores on one slab, container, load, order or location.

A long history is kept in pages beside its dossier, so that a new message costs the same at any age.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from slabtrace.messages import Decide, SizeMm
from slabtrace.records import (
    Alert,
    Container,
    LoadPiece,
    OrderRecord,
    Record,
    Shipment,
    SlabStatus,
    State,
)
from slabtrace.storage.codecs import StructCodec
from slabtrace.storage.facts import Fact, SortKey, unretracted

# When each kind of alert was last dismissed. The empty kind stands for all.
Dismissals = dict[str, datetime]
# A slab left a container by itself, with the fact that has this key.
Departure = tuple[SortKey, str]
PageOwner = Literal["slab", "container"]


class Identity(Struct, array_like=True, frozen=True, omit_defaults=True):
    """How well an ID is known, and since when. `rules.identity` names the ranks."""

    rank: int
    since: datetime
    id: str
    is_container: bool = False


class Dispute(Struct, frozen=True, omit_defaults=True):
    """An open mismatch, kept so that a change of model cannot end it.

    Attributes:
        until: The time of the last measurement that it rests on.
        measurements: How many it rests on.
        unlearnt: The model had not been taught the declared variety.
    """

    variety: str
    reason: str
    model: str | None
    until: datetime
    measurements: int
    decided: datetime | None = None
    unlearnt: bool = False


class FoundPiece(Struct, array_like=True, frozen=True):
    """A piece that was found by its grain at `time`, and whose area comes off its parent's."""

    time: datetime
    area_m2: float


class StatedSize(Struct, array_like=True, frozen=True):
    """The size that a piece's own label or description gave it at `time`."""

    time: datetime
    size_mm: SizeMm


class Archive(Struct, omit_defaults=True):
    """The facts of a stone that no longer bear on its record.

    Attributes:
        unpaged: Too few to fill a page yet.
        readings: How many of them are readings that stand.
        horizon: A fact that is earlier than this may make some of them count again.
    """

    pages: int = 0
    unpaged: list[Fact] = []
    readings: int = 0
    horizon: SortKey | None = None


class Dossier(Struct, omit_defaults=True):
    """The facts about one block, slab or piece, in order, and the record that follows from them.

    Attributes:
        carried: For each container that it was packed in, what happened to that container then.
        children: The pieces whose parent it is; True for one that is itself under a new ID.
        placed: The pieces whose grain was found on it, whether or not it counts as their parent.
        found: Those of them that take area from it.
        restated: The pieces of its cuts that have a size of their own, where it is a sized slab.
        departures: When it left each container by itself.
        loads: A checksum of what each load that it is or was part of knows of it.
        load_alerts: What the check at the dock says of it.
        miscorrected: By order, how many pieces were shipped under a variety that it corrected.
        counted_in: Its own entry in an ancestor's `miscorrected`: that ancestor and the order.
        likely: The known ID that was probably meant instead of this one.
        claims: A checksum of its claims to parents, while any of them does not hold.
        judged: A checksum of the label and the measurements that its verdict rests on.
        passed_down: A digest of what its pieces inherit. They are left alone while it stays.
    """

    id: str
    facts: list[Fact] = []
    carried: dict[str, list[Fact]] = {}
    children: dict[str, bool] = {}
    placed: list[str] = []
    found: dict[str, FoundPiece] = {}
    restated: dict[str, StatedSize] = {}
    departures: dict[str, list[SortKey]] = {}
    loads: dict[str, int] = {}
    load_alerts: list[Alert] = []
    miscorrected: dict[str, int] = {}
    counted_in: tuple[str, str] | None = None
    identity: Identity | None = None
    likely: Identity | None = None
    dispute: Dispute | None = None
    archive: Archive | None = None
    claims: int | None = None
    judged: int | None = None
    passed_down: bytes | None = None
    record: Record | None = None

    @property
    def is_decided(self) -> bool:
        """Whether a person's decision on this very stone stands."""
        return any(isinstance(fact.message, Decide) for fact in unretracted(self.facts))

    @property
    def is_alias(self) -> bool:
        """Whether its ID is a known container's and no stone's, and so means that container."""
        return self.likely is not None and self.likely.is_container and self.likely.id == self.id

    def history(self) -> list[Fact]:
        """Its own facts and its containers', with their retractions, in order."""
        carried = [fact for facts in self.carried.values() for fact in facts if not fact.missed]
        return with_retractions([*self.facts, *carried])


class ContainerState(Struct, omit_defaults=True):
    """A container at one point of its history.

    Attributes:
        order: The order that its load was packed for.
        held: The IDs in it, as an ordered set. After it is shipped, those that it left with.
        first_seen, first_packed: The times of its first fact and of its first `pack`.
    """

    state: State = "in_stock"
    location: str | None = None
    order: str | None = None
    held: dict[str, None] = {}
    first_seen: datetime | None = None
    first_packed: datetime | None = None
    dismissals: Dismissals = {}


class Page(Struct, omit_defaults=True):
    """A stretch of a history. A container's has the state and the horizon that it began with."""

    facts: list[Fact] = []
    departures: list[Departure] = []
    start: ContainerState | None = None
    horizon: SortKey | None = None


class ContainerDossier(Struct, omit_defaults=True):
    """The latest facts about a crate or bundle. Those up to `horizon` are in its pages.

    Attributes:
        start: Its state after the last page.
        lasting: The open alerts of each load that left in it with any.
    """

    id: str
    facts: list[Fact] = []
    departures: list[Departure] = []
    start: ContainerState | None = None
    horizon: SortKey | None = None
    pages: int = 0
    lasting: dict[str, list[Alert]] = {}
    identity: Identity | None = None
    likely: Identity | None = None
    record: Container | None = None


class LoadMember(Struct, frozen=True, omit_defaults=True):
    """A piece in a load. `doubt` is its status, if that is doubtful."""

    piece: LoadPiece
    doubt: SlabStatus | None = None
    returned: bool = False
    dismissals: Dismissals = {}


class Load(Struct, omit_defaults=True):
    """What a container holds now, or what left with one `ship` message at the time `shipped`.

    Attributes:
        stated_order: The order that its `ship` or `pack` message named.
        order: The order that it is checked against.
        alerts: All that the check found, whether or not a person has dismissed it.
        told: The alerts that each piece's dossier has.
    """

    name: str
    container: str | None = None
    shipped: datetime | None = None
    stated_order: str | None = None
    order: str | None = None
    members: dict[str, LoadMember] = {}
    alerts: list[Alert] = []
    told: dict[str, list[Alert]] = {}

    def shipment(self) -> Shipment:
        assert self.shipped is not None
        doubts = (
            Alert("doubtful_shipped", f"{id_} was shipped, and its status is {member.doubt}", id_)
            for id_, member in sorted(self.members.items())
            if member.doubt
        )
        return Shipment(
            order=self.order,
            time=self.shipped,
            slabs=sorted(self.members),
            alerts=[*self.alerts, *doubts],
        )


class OrderDossier(Struct, omit_defaults=True):
    """`facts` has its `order` messages, and `reservations` its `reserve` and `unreserve` ones.

    Attributes:
        reserved: The stock that is reserved for it, as a set.
        loads: How many pieces each of its loads has.
    """

    id: str
    facts: list[Fact] = []
    reservations: list[Fact] = []
    reserved: dict[str, None] = {}
    loads: dict[str, int] = {}
    record: OrderRecord | None = None


class LocationDossier(Struct, omit_defaults=True):
    """`facts` has its `count` messages. `id` is the `name_key` of the location."""

    id: str
    facts: list[Fact] = []


def page_name(owner: PageOwner, id: str, number: int) -> str:
    return f"{owner}:{number}:{id}"


def with_retractions(facts: list[Fact]) -> list[Fact]:
    found = list(facts)
    for fact in found:
        found.extend(fact.retractions)
    return sorted(found, key=Fact.order)


DOSSIER = StructCodec(Dossier)
CONTAINER_DOSSIER = StructCodec(ContainerDossier)
PAGE = StructCodec(Page)
LOAD = StructCodec(Load)
ORDER_DOSSIER = StructCodec(OrderDossier)
LOCATION_DOSSIER = StructCodec(LocationDossier)
