"""The stock in pieces and m², read from the indexes a page at a time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from slabtrace.client import Client
from slabtrace.floor import texts
from slabtrace.records import Record
from slabtrace.storage import indexes, keys
from slabtrace.storage.connection import unavailable_on_error
from slabtrace.storage.dossiers import CONTAINER_DOSSIER
from slabtrace.storage.indexes import Facet

_CM2_IN_M2 = 10_000
_FIELDS: dict[Facet, str] = {"variety": "variety", "location": "location", "crate": "container"}


class Filter(Struct, frozen=True, kw_only=True):
    """None lets all through. An empty variety or location asks for the pieces that have none."""

    variety: str | None = None
    location: str | None = None
    crate: str | None = None

    def admits(self, record: Record) -> bool:
        return record.is_stock and all(
            getattr(self, facet) in (None, _name(record, facet)) for facet in _FIELDS
        )

    def narrowed(self, facet: Facet, name: str | None) -> "Filter":
        return replace(self, **{facet: name})


class Amount(Struct):
    """`area_m2` leaves out the `unsized` pieces: blocks, and those that were given no size."""

    name: str
    pieces: int
    area_m2: float
    unsized: int


class Groups(Struct):
    """A page of varieties, locations or crates, largest first, out of `total`."""

    total: int
    groups: list[Amount]


class Pieces(Struct):
    """A page of the pieces that make up `amount`."""

    amount: Amount
    slabs: list[Record]


class Stock:
    """The stock that passes one filter."""

    def __init__(self, client: Client, within: Filter | None = None) -> None:
        self._client = client
        self._within = within or Filter()

    def amount(self) -> Amount:
        if self._within.crate is not None:
            return _amount_of("", self._load(self._within.crate))
        groups = self.by("variety").groups
        area_m2 = round(sum(group.area_m2 for group in groups), 4)
        return Amount("", sum(g.pieces for g in groups), area_m2, sum(g.unsized for g in groups))

    def by(self, facet: Facet, start: int = 0, count: int | None = None) -> Groups:
        if self._within.crate is not None:
            groups = _grouped(self._load(self._within.crate), facet)
            return Groups(len(groups), groups[start:][:count])
        total, counts = self._tally(facet, start, count)
        if facet == "crate":
            return Groups(total, [_amount_of(*load) for load in self._loads(list(counts)).items()])
        scopes = [self._within.narrowed(facet, name) for name in counts]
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
        """By variety. Within one: by ID in a location or crate, else from light to dark."""
        return Pieces(self.amount(), self.records(start, count))

    def records(self, start: int, count: int) -> list[Record]:
        within = self._within
        if within.crate is not None:
            return self._load(within.crate)[start : start + count]
        with unavailable_on_error(), self._client.redis.pipeline() as pipe:
            for variety, pieces in sorted(self.names("variety").items()):
                if start < pieces and start + count > 0:
                    lot = indexes.lot(variety, within.location)
                    pipe.zrange(lot, max(start, 0), start + count - 1, desc=within.location is None)
                start -= pieces
            ids = [id_ for part in pipe.execute() for id_ in texts(part)]
        return self._client.records_of(ids)

    def spread(self, counts: Mapping[str, int]) -> dict[str, list[Record]]:
        """So many pieces of each variety, evenly spaced through its stock."""
        within = self._within
        if within.crate is not None:
            held = self._load(within.crate)
        else:
            pieces = self.names("variety")
            with unavailable_on_error(), self._client.redis.pipeline() as pipe:
                for variety, count in counts.items():
                    size = pieces.get(variety, 0)
                    for rank in sorted({(2 * n + 1) * size // (2 * count) for n in range(count)}):
                        pipe.zrange(indexes.lot(variety, within.location), rank, rank)
                held = self._client.records_of([i for part in pipe.execute() for i in texts(part)])
        return {
            variety: [record for record in held if (record.variety or "") == variety][:count]
            for variety, count in counts.items()
        }

    def names(self, facet: Facet, count: int | None = None) -> dict[str, int]:
        """The pieces under each of the largest names, whatever their crate."""
        return self._tally(facet, 0, count)[1]

    def _tally(self, facet: Facet, start: int, count: int | None) -> tuple[int, dict[str, int]]:
        others = self._within.narrowed(facet, None)
        key = indexes.counts(facet, others.variety, others.location)
        only = None if facet == "crate" else getattr(self._within, facet)
        with unavailable_on_error(), self._client.redis.pipeline() as pipe:
            if only is None:
                end = -1 if count is None else start + count - 1
                total, rows = pipe.zcard(key).zrange(key, start, end, withscores=True).execute()
            else:
                score = self._client.redis.zscore(key, only)
                total, rows = (1, [(only.encode(), score)][start:]) if score else (0, [])
        return total, {name.decode(): -round(score) for name, score in rows}

    def _load(self, crate: str) -> list[Record]:
        return self._loads([crate])[crate]

    def _loads(self, crates: list[str]) -> dict[str, list[Record]]:
        """A crate is small enough to be added up from its pieces."""
        with unavailable_on_error():
            packed = self._client.redis.hmget(keys.CONTAINERS, crates) if crates else []
        members = (CONTAINER_DOSSIER.unpack(data).members for data in packed if data)
        loads: dict[str, list[Record]] = {crate: [] for crate in crates}
        for record in self._client.records_of([id_ for ids in members for id_ in sorted(ids)]):
            if record.container in loads and self._within.admits(record):
                loads[record.container].append(record)
        return loads


def _name(record: Record, facet: Facet) -> str:
    return getattr(record, _FIELDS[facet]) or ""


def _grouped(records: Iterable[Record], facet: Facet) -> list[Amount]:
    groups = defaultdict(list)
    for record in records:
        groups[_name(record, facet)].append(record)
    amounts = (_amount_of(name, members) for name, members in groups.items())
    return sorted(amounts, key=lambda amount: (-amount.pieces, amount.name))


def _amount_of(name: str, records: Sequence[Record]) -> Amount:
    areas = [area for area in map(indexes.area_cm2, records) if area is not None]
    return Amount(name, len(records), sum(areas) / _CM2_IN_M2, len(records) - len(areas))
