"""The sorted sets that find records without a scan. They change with the records, atomically."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from operator import attrgetter

from slabtrace.records import Container, OrderRecord, Record
from slabtrace.storage import indexes, keys
from slabtrace.storage.indexes import counts
from slabtrace_stream.ledger.store.transaction import ARGUMENTS_A_COMMAND, Transaction

# All that the indexes hold of a record but its shade, which most readings change.
_INDEXED = attrgetter(*("state", "stock", "area_m2", "variety", "location", "container", "stage"))
_AMOUNT = attrgetter("state", "stock", "area_m2")
_FOR_REVIEW = ("possible_offcut", "unknown_variety")


class Indexes:
    """One transaction's changes. Counts are added up first: a crate's pieces move as one."""

    def __init__(self, transaction: Transaction) -> None:
        self._write = transaction.write
        self._pieces: Counter[tuple[str, str, str | None]] = Counter()
        self._areas: Counter[tuple[str, str]] = Counter()
        self._stages: set[str] = set()
        self._new: dict[str, list[str]] = defaultdict(list)

    def slab(self, old: Record | None, new: Record | None) -> None:
        if new is None:
            assert old is not None
            self._move(old, _places(old) | _queues(old) | {keys.MOVED: None}, {})
            self._count(old, -1)
            return
        if old is None:
            self._new[keys.ALL].append(new.id)
        if new.updated and (old is None or _AMOUNT(old) != _AMOUNT(new)):
            self._write("ZADD", keys.MOVED, "GT", new.updated.timestamp(), new.id)
        if old is None or _INDEXED(old) != _INDEXED(new):
            self._move(new, _places(old) if old else {}, _places(new))
            self._count(old, -1)
            self._count(new, 1)
            if new.stage and (old is None or old.stage != new.stage):
                self._stages.add(new.stage)
        elif old.lab != new.lab and new.stock:
            self._write(
                "ZADD", indexes.lot(new.variety or ""), indexes.shade_score(new.lab), new.id
            )
        if new.alerts or (old and old.alerts):
            self._move(new, _queues(old) if old else {}, _queues(new))

    def container(self, id: str, old: Container | None, new: Container | None) -> None:
        self._enrol(keys.CONTAINER_IDS, id, old, new)
        if old is None:
            self._write("ZADD", keys.CONTAINER_IDS, 0, id)
        had, has = bool(old and old.alerts), bool(new and new.alerts)
        if has and not had:
            self._write("ZADD", keys.CRATE_ALERTS, time.time(), id)
        elif had and not has:
            self._write("ZREM", keys.CRATE_ALERTS, id)

    def order(self, id: str, old: OrderRecord | None, new: OrderRecord | None) -> None:
        self._enrol(keys.ORDER_IDS, id, old, new)
        if new and (old is None or old.updated != new.updated):
            self._write("ZADD", keys.ORDER_IDS, new.updated.timestamp() if new.updated else 0, id)

    def _enrol(self, key: str, id: str, old: object, new: object) -> None:
        if new is None:
            self._write("ZREM", key, id)
        elif old is None:
            self._new[key].append(id)

    def save(self) -> None:
        for name in self._stages:
            self._write("ZADD", keys.STAGES, "NX", time.time(), name)
        for key, ids in self._new.items():
            for start in range(0, len(ids), ARGUMENTS_A_COMMAND):
                self._write("RPUSH", indexes.recent(key), *ids[start : start + ARGUMENTS_A_COMMAND])
            self._write("LTRIM", indexes.recent(key), -indexes.RECENT_IDS_KEPT, -1)
        self._save_pieces()
        self._save_areas()

    def _move(self, record: Record, old: dict[str, int | None], new: dict[str, int | None]) -> None:
        """Each maps a sorted set to the score there, or to None for the time of entry."""
        for key in old.keys() - new.keys():
            self._write("ZREM", key, record.id)
        for key, score in new.items():
            if key not in old or old[key] != score:
                since = record.updated.timestamp() if record.updated else 0
                self._write("ZADD", key, since if score is None else score, record.id)

    def _count(self, record: Record | None, sign: int) -> None:
        if record and record.stock:
            variety, location = record.variety or "", record.location or ""
            self._pieces[variety, location, record.container] += sign
            if (area := indexes.area_cm2(record)) is not None:
                self._areas[variety, location] += sign * (indexes.ONE_SIZED + area)

    def _save_pieces(self) -> None:
        changes: Counter[tuple[str, str]] = Counter()
        for (variety, location, crate), pieces in self._pieces.items():
            if pieces:
                for entry in _tallies(variety, location, crate):
                    changes[entry] += pieces
        for (key, name), pieces in changes.items():
            if pieces:
                self._write("ZINCRBY", key, -pieces, name)
        for key in {key for (key, _), pieces in changes.items() if pieces < 0}:
            self._write("ZREMRANGEBYSCORE", key, 0, 0)

    def _save_areas(self) -> None:
        changes: Counter[str] = Counter()
        for (variety, location), area in self._areas.items():
            if area:
                for within in ((variety, None), (None, location), (variety, location)):
                    changes[indexes.scope(*within)] += area
        for scope, area in changes.items():
            if area:
                self._write("HINCRBY", keys.AREAS, scope, area)


def _places(record: Record) -> dict[str, int | None]:
    places: dict[str, int | None] = {keys.ALL: 0}
    if record.state == "in_stock":
        places[keys.IN_STOCK] = 0
    if record.stock:
        variety = record.variety or ""
        places[indexes.lot(variety)] = indexes.shade_score(record.lab)
        places[indexes.lot(variety, record.location or "")] = 0
        if record.stage:
            places[indexes.stage(record.stage)] = None
    return places


def _tallies(variety: str, location: str, crate: str | None) -> Iterator[tuple[str, str]]:
    for place in (None, location):
        yield counts("variety", None, place), variety
    for stone in (None, variety):
        yield counts("location", stone, None), location
        if crate:
            yield counts("crate", stone, None), crate
            yield counts("crate", stone, location), crate


def _queues(record: Record) -> dict[str, int | None]:
    """A piece whose doubt is all inherited is reviewed at its parent, which settles them all."""
    if not record.alerts:
        return {}
    own = record.readings or record.frames or record.source == "declared"
    asked = (*_FOR_REVIEW, "mismatch", "unknown_stone") if own else _FOR_REVIEW
    if any(alert.kind in asked for alert in record.alerts):
        return {keys.SLAB_ALERTS: None, keys.REVIEW: None}
    return {keys.SLAB_ALERTS: None}
