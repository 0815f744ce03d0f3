"""The stock in pieces and m², read from the indexes a page at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from slabtrace.client import Client
from slabtrace.errors import NotFound
from slabtrace.floor import texts
from slabtrace.names import name_key, normalise_id, variety_key
from slabtrace.partial_records import partial_records
from slabtrace.records import Record
from slabtrace.storage import indexes, keys
from slabtrace.storage.connection import unavailable_on_error
from slabtrace.storage.indexes import Facet

# Sawn slabs vary by about this much, and the nearest usual thicknesses, 18 and 20 mm, by more.
THICKNESS_TOLERANCE_MM = 1.0
_CM2_IN_M2 = 10_000
_RECORDS_AT_ONCE = 500
_FIELDS: dict[Facet, str] = {"variety": "variety", "location": "location", "crate": "container"}


class Filter(Struct, frozen=True, kw_only=True):
    """None lets all through. An empty variety or location asks for the pieces that have none.

    Attributes:
        variety: By its name or an alias. Names are compared whatever their letter case.
        thickness_mm: To within a millimetre.
        block: All that was cut from this stone.
        order: What is reserved or packed for it.
        attribute: A name, as in "grade", or a name and its text, as in "grade=A".
    """

    variety: str | None = None
    location: str | None = None
    crate: str | None = None
    thickness_mm: float | None = None
    finish: str | None = None
    block: str | None = None
    order: str | None = None
    attribute: str | None = None

    @property
    def is_indexed(self) -> bool:
        """Whether the indexes hold its totals. Those of any other are added up from the pieces."""
        return self == Filter(variety=self.variety, location=self.location)

    def admits(self, record: Record) -> bool:
        """By all but `block` and `order`, which a record alone does not settle."""
        thickness = record.thickness_mm
        return (
            record.stock
            and self.variety in (None, record.variety or "")
            and self.location in (None, record.location or "")
            and self.crate in (None, record.container)
            and (not self.thickness_mm or same_thickness(self.thickness_mm, thickness or -1))
            and (not self.finish or name_key(self.finish) == record.finish)
            and (not self.attribute or _has_attribute(record, self.attribute))
        )

    def narrowed(self, facet: Facet, name: str | None) -> "Filter":
        return replace(self, **{facet: name})


class HasArea(Protocol):
    @property
    def area_m2(self) -> float | None: ...


class Amount(Struct):
    """`area_m2` leaves out the `unsized` pieces: blocks, and those that were given no size."""

    name: str
    pieces: int
    area_m2: float
    unsized: int

    @classmethod
    def of(cls, name: str, records: Sequence[HasArea]) -> "Amount":
        areas = [round(r.area_m2 * _CM2_IN_M2) for r in records if r.area_m2 is not None]
        return cls(name, len(records), sum(areas) / _CM2_IN_M2, len(records) - len(areas))


class Groups(Struct):
    """A page of varieties, locations or crates, largest first, out of `total`."""

    total: int
    groups: list[Amount]


class Pieces(Struct):
    """A page of the pieces that make up `amount`."""

    amount: Amount
    slabs: list[Record]


class Stock:
    """The stock that passes one filter. Make a new one to see later changes."""

    def __init__(self, client: Client, within: Filter | None = None) -> None:
        self._client = client
        self._asked = within or Filter()
        self._selection: list[Record] | None = None

    @cached_property
    def within(self) -> Filter:
        """The filter, with its names as the records spell them."""
        asked = self._asked
        return replace(
            asked,
            variety=asked.variety and self._spelling("variety", asked.variety),
            location=asked.location and self._spelling("location", asked.location),
            crate=asked.crate and normalise_id(asked.crate),
        )

    def amount(self) -> Amount:
        if not self.within.is_indexed:
            return Amount.of("", self._selected())
        groups = self.by("variety").groups
        area_m2 = round(sum(group.area_m2 for group in groups), 4)
        return Amount("", sum(g.pieces for g in groups), area_m2, sum(g.unsized for g in groups))

    def by(self, facet: Facet, start: int = 0, count: int | None = None) -> Groups:
        if not self.within.is_indexed:
            groups = _grouped(self._selected(), facet)
            return Groups(len(groups), groups[start:][:count])
        total, counts = self._counts(facet, start, count)
        if facet == "crate":
            ids = [id_ for crate in self._client.containers_of(list(counts)) for id_ in crate.slabs]
            loads = {group.name: group for group in _grouped(self._admitted(ids), facet)}
            return Groups(total, [loads[name] for name in counts if name in loads])
        scopes = [self.within.narrowed(facet, name) for name in counts]
        fields = [indexes.scope(scope.variety, scope.location) for scope in scopes]
        with unavailable_on_error():
            areas = self._client.redis.hmget(keys.AREAS, fields) if fields else []
        sizes = (divmod(int(area or 0), indexes.ONE_SIZED) for area in areas)
        groups = [
            Amount(name, pieces, cm2 / _CM2_IN_M2, pieces - sized)
            for (name, pieces), (sized, cm2) in zip(counts.items(), sizes, strict=True)
        ]
        return Groups(total, groups)

    def pieces(self, start: int = 0, count: int = 50) -> Pieces:
        """By variety. Within one: from light to dark, but by ID under any further filter."""
        return Pieces(self.amount(), self.records(start, count))

    def records(self, start: int, count: int) -> list[Record]:
        within = self.within
        if not within.is_indexed:
            return self._client.records_of([r.id for r in self._selected()[start : start + count]])
        with unavailable_on_error(), self._client.redis.pipeline() as pipe:
            for variety, pieces in sorted(self.names("variety").items()):
                if start < pieces and start + count > 0:
                    lot = indexes.lot(variety, within.location)
                    pipe.zrange(lot, max(start, 0), start + count - 1, desc=within.location is None)
                start -= pieces
            ids = [id_ for part in pipe.execute() for id_ in texts(part)]
        return self._client.records_of(ids)

    def partial_records(self) -> list[Record]:
        """Every piece, by variety and ID, with the fields of `partial_records` only."""
        return self._selected()

    def spread(self, counts: Mapping[str, int]) -> dict[str, list[Record]]:
        """So many pieces of each variety, evenly spaced through its stock."""
        within = self.within
        if within.is_indexed:
            pieces = self.names("variety")
            with unavailable_on_error(), self._client.redis.pipeline() as pipe:
                for variety, count in counts.items():
                    for rank in _evenly(count, pieces.get(variety, 0)):
                        pipe.zrange(indexes.lot(variety, within.location), rank, rank)
                ids = [id_ for part in pipe.execute() for id_ in texts(part)]
        else:
            lots = _by_name(self._selected(), "variety")
            ranks = (
                (v, at) for v in counts if v in lots for at in _evenly(counts[v], len(lots[v]))
            )
            ids = [lots[variety][rank].id for variety, rank in ranks]
        found = _by_name(self._client.records_of(ids), "variety")
        return {variety: found.get(variety, [])[:count] for variety, count in counts.items()}

    def names(self, facet: Facet, count: int | None = None) -> dict[str, int]:
        """The pieces under each of the largest names, by the filter's variety and location only."""
        return self._counts(facet, 0, count)[1]

    def _counts(self, facet: Facet, start: int, count: int | None) -> tuple[int, dict[str, int]]:
        others = self.within.narrowed(facet, None)
        key = indexes.counts(facet, others.variety, others.location)
        only = None if facet == "crate" else getattr(self.within, facet)
        with unavailable_on_error(), self._client.redis.pipeline() as pipe:
            if only is None:
                end = -1 if count is None else start + count - 1
                total, rows = pipe.zcard(key).zrange(key, start, end, withscores=True).execute()
            else:
                score = self._client.redis.zscore(key, only)
                total, rows = (1, [(only.encode(), score)][start:]) if score else (0, [])
        return total, {name.decode(): -round(score) for name, score in rows}

    def _spelling(self, facet: Facet, name: str) -> str:
        with unavailable_on_error():
            if self._client.redis.zscore(indexes.counts(facet, None, None), name):
                return name
        if facet == "variety" and (listed := self._client.catalogue().by_name(name)):
            return listed.name
        key = variety_key if facet == "variety" else name_key
        return next((n for n in Stock(self._client).names(facet) if key(n) == key(name)), name)

    def _selected(self) -> list[Record]:
        if self._selection is None:
            admitted = self._admitted(self._candidates())
            self._selection = sorted(admitted, key=lambda record: (record.variety or "", record.id))
        return self._selection

    def _admitted(self, ids: Sequence[str]) -> Iterator[Record]:
        return filter(self.within.admits, partial_records(self._client.redis, ids))

    def _candidates(self) -> list[str]:
        """The members of the filter's crate, block and order; else of its variety and location."""
        client, within = self._client, self.within
        lists = []
        try:
            if within.crate is not None:
                lists.append([i for c in client.containers_of([within.crate]) for i in c.slabs])
            if within.block:
                lists.append([r.id for r in descendants(client, [client.record(within.block)])])
            if within.order:
                order = client.order(within.order)
                lists.append(order.reserved + order.packed)
        except NotFound:
            return []
        if lists:
            return list(set(lists[0]).intersection(*lists[1:]))
        with unavailable_on_error(), client.redis.pipeline() as pipe:
            for variety in self.names("variety"):
                pipe.zrange(indexes.lot(variety, within.location), 0, -1)
            return [id_ for part in pipe.execute() for id_ in texts(part)]


def descendants(client: Client, roots: Iterable[Record]) -> list[Record]:
    """The stones, then all that was cut from them or is they under a new ID, by generation."""
    found = {root.id: root for root in roots}
    generation = list(found.values())
    while generation:
        below = (id_ for stone in generation for id_ in (*stone.pieces, stone.renamed_to))
        ids = [id_ for id_ in dict.fromkeys(below) if id_ and id_ not in found]
        pages = (ids[at : at + _RECORDS_AT_ONCE] for at in range(0, len(ids), _RECORDS_AT_ONCE))
        generation = [record for page in pages for record in client.records_of(page)]
        found |= {record.id: record for record in generation}
    return list(found.values())


def same_thickness(first_mm: float, second_mm: float) -> bool:
    return abs(first_mm - second_mm) <= THICKNESS_TOLERANCE_MM


def _has_attribute(record: Record, attribute: str) -> bool:
    name, _, text = map(name_key, attribute.partition("="))
    return any(
        name_key(own_name) == name and text in ("", name_key(own_text))
        for own_name, own_text in record.attributes.items()
    )


def _evenly(count: int, size: int) -> list[int]:
    return sorted({(2 * n + 1) * size // (2 * count) for n in range(count)})


def _by_name(records: Iterable[Record], facet: Facet) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[getattr(record, _FIELDS[facet]) or ""].append(record)
    return groups


def _grouped(records: Iterable[Record], facet: Facet) -> list[Amount]:
    """Loose pieces are in no group of crates."""
    groups = _by_name(records, facet).items()
    amounts = (Amount.of(name, members) for name, members in groups if name or facet != "crate")
    return sorted(amounts, key=lambda amount: (-amount.pieces, amount.name))
