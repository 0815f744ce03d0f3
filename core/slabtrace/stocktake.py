"""Compares the latest count of a location with the records. It changes nothing."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import NotFound
from slabtrace.messages import Count, Cut, Disposal, Move, Packing
from slabtrace.names import are_similar, name_key, similarity_key
from slabtrace.partial_records import partial_records
from slabtrace.records import Record
from slabtrace.stock import Filter, Stock
from slabtrace.storage.facts import Fact, unretracted


class Difference(Struct, kw_only=True):
    """One ID on which the count and the records disagree.

    Attributes:
        location: Where the records have it.
        container: The crate or bundle that the records have it in.
        state: As in its record; "unknown" where there is no such stone or container.
        found_at: For a missing piece, another location whose count has it.
        likely: For an unknown ID, a missing piece that it may be a slip for.
    """

    id: str
    state: Literal["in_stock", "cut", "shipped", "scrapped", "unknown"] = "unknown"
    location: str | None = None
    container: str | None = None
    variety: str | None = None
    area_m2: float | None = None
    found_at: str | None = None
    likely: str | None = None


class Stocktake(Struct, kw_only=True):
    """Stone that was handled after the count is in none of the lists.

    Attributes:
        containers: Those that were counted. Each stands for all that it holds.
        matched: How many pieces were found where the records have them.
        missing: Recorded here, and not found here.
        misplaced: Found here, and recorded elsewhere.
        unexpected: Found here, and not in stock.
    """

    location: str
    time: datetime
    by: str
    containers: list[str]
    matched: int
    missing: list[Difference]
    misplaced: list[Difference]
    unexpected: list[Difference]


def latest_counts(client: Client) -> dict[str, tuple[Fact, Count]]:
    """The count that stands for each location, by the location's `name_key`."""
    return {
        name_key(fact.message.location): (fact, fact.message)
        for fact in unretracted(client.counts())
        if isinstance(fact.message, Count)
    }


def stocktake(client: Client, location: str) -> Stocktake:
    counts = latest_counts(client)
    if name_key(location) not in counts:
        raise NotFound(f"{location!r} has not been counted")
    fact, count = counts.pop(name_key(location))
    stock = Stock(client, Filter(location=count.location))
    expected = {record.id: record for record in stock.partial_records()}
    found, containers, unknown = _resolve(client, count)
    missing, strays = (
        _unhandled_since(client, fact.time, [r for id_, r in one.items() if id_ not in other])
        for one, other in ((expected, found), (found, expected))
    )
    elsewhere = _found_elsewhere(client, missing, counts.values()) if missing else {}
    by_similarity = {similarity_key(record.id): record.id for record in missing}
    return Stocktake(
        location=stock.within.location or count.location,
        time=fact.time,
        by=count.by or fact.station,
        containers=containers,
        matched=len(expected.keys() & found.keys()),
        missing=[_difference(record, elsewhere.get(record.id)) for record in missing],
        misplaced=[_difference(record) for record in strays if record.stock],
        unexpected=[
            *(_difference(record) for record in strays if not record.stock),
            *(Difference(id=id_, likely=_likely(id_, by_similarity)) for id_ in unknown),
        ],
    )


def _resolve(client: Client, count: Count) -> tuple[dict[str, Record], list[str], list[str]]:
    """The pieces that a count stands for, its containers, and its unknown IDs.

    A bare ID that no stone has may be a container's, and a lost label stands for its new ID.
    """
    scanned = {record.id: record for record in client.records_of(count.slabs)}
    renamed = {r.id: r.renamed_to for r in scanned.values() if r.renamed_to}
    stones = {id_: record for id_, record in scanned.items() if record.is_stone}
    others = [i for i in count.slabs if i not in stones and i not in renamed] + count.containers
    crates = {crate.id: crate for crate in client.containers_of(others)}
    inside = [*renamed.values(), *(id_ for crate in crates.values() for id_ in crate.slabs)]
    for crate in crates.values():
        if crate.state == "shipped":
            inside += [
                id_ for load in client.container(crate.id).shipments[-1:] for id_ in load.slabs
            ]
    stones |= {record.id: record for record in partial_records(client.redis, inside)}
    return stones, list(crates), [id_ for id_ in dict.fromkeys(others) if id_ not in crates]


def _unhandled_since(client: Client, time: datetime, records: list[Record]) -> list[Record]:
    """Leaves out the stone that came, went or moved later, of which the count says nothing."""
    handled = set()
    for dossier in client.dossiers_of([record.id for record in records]):
        facts = unretracted(dossier.history())
        later = [fact.message for fact in facts if fact.time > time]
        handling = (isinstance(message, Move | Packing | Disposal | Cut) for message in later)
        if len(later) == len(facts) or any(handling):
            handled.add(dossier.id)
    return sorted((r for r in records if r.id not in handled), key=lambda record: record.id)


def _found_elsewhere(
    client: Client, missing: Sequence[Record], counts: Iterable[tuple[Fact, Count]]
) -> dict[str, str]:
    places: dict[str, str] = {}
    for fact, count in sorted(counts, key=lambda each: each[0].time):
        scanned = {*count.slabs, *count.containers}
        if seen := [r for r in missing if r.id in scanned or r.container in scanned]:
            places |= {r.id: count.location for r in _unhandled_since(client, fact.time, seen)}
    return places


def _likely(id: str, by_similarity: dict[str, str]) -> str | None:
    other = by_similarity.get(similarity_key(id))
    return other if other and are_similar(id, other) else None


def _difference(record: Record, found_at: str | None = None) -> Difference:
    return Difference(
        id=record.id,
        state=record.state,
        location=record.location,
        container=record.container,
        variety=record.variety,
        area_m2=record.area_m2,
        found_at=found_at,
    )
