"""The rows of each report. Days are those of this machine's time zone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from math import prod
from typing import Any

from slabtrace.client import Client
from slabtrace.floor import texts
from slabtrace.movements import Movement, StoneHistory, histories
from slabtrace.orders.recalls import order_or_blank
from slabtrace.records import Record
from slabtrace.stock import Amount, HasArea, Stock, descendants
from slabtrace.storage import keys
from slabtrace.storage.connection import unavailable_on_error

Row = tuple[Any, ...]

# Each age's name and its last day.
AGES = {
    "Up to 30 days": 30,
    "31 to 90 days": 90,
    "91 to 180 days": 180,
    "181 to 365 days": 365,
    "Over a year": 10**9,
}


def stock_on(client: Client, _first: date, last: date) -> list[Row]:
    """At the end of that day. Only stone that has moved since has its history read."""
    end = _start_of(last + timedelta(1))
    moved = _moved_since(client, end)
    unmoved = (record for record in Stock(client).partial_records() if record.id not in moved)
    then = ((h.record, h.before(end)) for h in histories(client, list(moved)))
    stones: list[tuple[Record, HasArea | None]] = [*((r, r) for r in unmoved), *then]
    return _summed(((record.variety or "",), area) for record, area in stones if area is not None)


def production(client: Client, first: date, last: date) -> list[Row]:
    """What came into stock. A block has no area, so what is cut from one counts as sawn."""
    moved = _movements(client, first, last)
    arrivals = [(h.record, m) for h, m in moved if m is h.movements[0] and h.in_plant]
    parents = histories(client, list({record.parent for record, _ in arrivals if record.parent}))
    blocks = {
        h.record.id for h in parents if not h.record.parent and h.movements[0].area_m2 is None
    }

    def step(record: Record, arrival: Movement) -> str:
        if arrival.kind == "received":
            return "received"
        return "sawn" if record.parent in blocks else "cut"

    return _summed(((_day(m), step(r, m), r.variety or ""), m) for r, m in arrivals)


def shipments(client: Client, first: date, last: date) -> list[Row]:
    """A return is a row of its own, with its figures below zero."""
    customer = cache(lambda order: order and (order_or_blank(client, order).customer or ""))
    rows = _summed(
        ((_day(m), m.kind, m.order or "", customer(m.order or ""), h.record.variety or ""), m)
        for h, m in _movements(client, first, last)
        if m.kind == "shipped" or (m.kind == "returned" and _was_shipped(h, m))
    )
    return [row if row[1] == "shipped" else (*row[:5], *(0 - n for n in row[5:])) for row in rows]


def yields(client: Client, first: date, last: date) -> list[Row]:
    """For each cut block with stone that moved in the period, all that has become of it so far."""
    roots = {h.record.block or h.record.id for h, _ in _movements(client, first, last)}
    found = [root for root in client.records_of(sorted(roots)) if root.pieces]
    family: dict[str, list[Record]] = defaultdict(list)
    for stone in descendants(client, found):
        family[stone.block or stone.id].append(stone)
    tops = [s.id for stones in family.values() for s in stones if s.parent in (None, s.block)]
    first_m2 = {h.record.id: h.movements[0].area_m2 for h in histories(client, tops)}
    return [_yield(root, family[root.id], first_m2) for root in found]


def ageing(client: Client, _first: date, _last: date) -> list[Row]:
    """The present stock, by the time since each piece came into it or was cut."""
    today, ages = date.today(), list(AGES)

    def rank(history: StoneHistory) -> int:
        days = (today - _day(history.movements[0])).days
        return next(at for at, most in enumerate(AGES.values()) if days <= most)

    stock = histories(client, [record.id for record in Stock(client).partial_records()])
    rows = _summed(((h.record.variety or "", rank(h)), h.record) for h in stock)
    return [(variety, ages[at], *figures) for variety, at, *figures in rows]


def _yield(root: Record, family: list[Record], first_m2: dict[str, float | None]) -> Row:
    """A root with an area is a slab that came with no block, and is its own input."""
    is_block = first_m2.get(root.id) is None
    slabs = [s for s in family if s.parent == root.id and s.is_stone] if is_block else [root]
    in_stock, shipped, scrapped = (
        Amount.of(state, [s for s in family if s.state == state and s.is_stone]).area_m2
        for state in ("in_stock", "shipped", "scrapped")
    )
    sizes = [first_m2.get(slab.id) for slab in slabs]
    unsized = None in sizes or any(
        s.area_m2 is None and s.state != "cut" and s.is_stone and s is not root for s in family
    )
    slab_m2 = round(sum(size or 0 for size in sizes), 4)
    volume_m3 = round(prod(root.size_mm) / 1e9, 3) if is_block and root.size_mm else None
    variety = root.variety or ", ".join(sorted({slab.variety for slab in slabs if slab.variety}))
    return (
        *(root.id, variety, volume_m3, len(slabs), slab_m2, in_stock, shipped, scrapped),
        None if unsized else round(max(slab_m2 - in_stock - shipped - scrapped, 0), 4),
        None if unsized or not slab_m2 else round(100 * (in_stock + shipped) / slab_m2, 1),
        round(slab_m2 / volume_m3, 1) if volume_m3 and None not in sizes else None,
    )


def _movements(client: Client, first: date, last: date) -> Iterator[tuple[StoneHistory, Movement]]:
    start, end = _start_of(first), _start_of(last + timedelta(1))
    for history in histories(client, list(_moved_since(client, start))):
        yield from ((history, each) for each in history.movements if start <= each.time < end)


def _moved_since(client: Client, start: datetime) -> set[str]:
    with unavailable_on_error():
        return set(texts(client.redis.zrangebyscore(keys.MOVED, start.timestamp(), "+inf")))


def _was_shipped(history: StoneHistory, back: Movement) -> bool:
    return history.movements[history.movements.index(back) - 1].kind == "shipped"


def _summed(stones: Iterable[tuple[Row, HasArea]]) -> list[Row]:
    """For each key in order, its pieces, their area, and how many of them have no size."""
    groups: dict[Row, list[HasArea]] = defaultdict(list)
    for key, stone in stones:
        groups[key].append(stone)
    amounts = ((key, Amount.of("", groups[key])) for key in sorted(groups))
    return [(*key, amount.pieces, amount.area_m2, amount.unsized) for key, amount in amounts]


def _start_of(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()


def _day(movement: Movement) -> date:
    return movement.time.astimezone().date()
