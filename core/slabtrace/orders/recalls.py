"""Finds all the stone of a block, slab, piece, order or crate, and where it went."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import NotFound
from slabtrace.messages import Hold, stamp
from slabtrace.movements import histories
from slabtrace.records import OrderRecord, Record, State
from slabtrace.stock import descendants

Scope = Literal["stone", "block", "order", "crate"]


class RecalledStone(Struct, kw_only=True, gc=False):
    """`order` is the one that it left on, or is set aside for. `date` is when it left the stock."""

    id: str
    state: State
    order: str | None
    customer: str | None
    container: str | None
    location: str | None
    date: datetime | None
    variety: str | None
    area_m2: float | None
    parent: str | None
    block: str | None
    stock: bool
    held: bool


class Recall(Struct, kw_only=True):
    """`id` is what was recalled, and `kind` says what that is. Parents come before their pieces."""

    id: str
    kind: Literal["stone", "order", "crate"]
    stones: list[RecalledStone]

    def holds(self, by: str, reason: str | None = None) -> list[Hold]:
        """The messages that hold what remains. One on a stone covers all that is cut from it."""
        remaining = [stone.id for stone in self.stones if stone.stock and not stone.held]
        ids = [self.id] if remaining and self.kind == "stone" else remaining
        return [Hold(**stamp(), slab=id_, by=by, reason=reason) for id_ in ids]


def recall(client: Client, id: str, scope: Scope | None = None) -> Recall:
    """With no `scope`, the ID is a stone's, else an order's, else a crate's.

    The scope "block" widens a stone to all of its block.
    """
    if scope in (None, "stone", "block"):
        for record in client.records_of([id]):
            root = client.record(record.block) if scope == "block" and record.block else record
            # A mis-scan has a record and no stone, and must not hide an order or a crate.
            if stones := _stones(client, [root]):
                return Recall(id=root.id, kind="stone", stones=stones)
    if scope in (None, "order"):
        with suppress(NotFound):
            order = client.order(id)
            records = client.records_of([*order.shipped, *order.packed, *order.reserved])
            return Recall(id=order.id, kind="order", stones=_stones(client, records))
    if scope in (None, "crate"):
        with suppress(NotFound):
            crate = client.container(id)
            ids = [*(id_ for load in crate.shipments for id_ in load.slabs), *crate.slabs]
            return Recall(id=crate.id, kind="crate", stones=_stones(client, client.records_of(ids)))
    raise NotFound(f"no {scope or 'block, slab, piece, order or crate'} has the ID {id!r}")


def _stones(client: Client, roots: Iterable[Record]) -> list[RecalledStone]:
    records = [r for r in descendants(client, roots) if r.is_stone]
    crates = {record.container for record in records if record.stock and record.container}
    packed_for = {crate.id: crate.order for crate in client.containers_of(list(crates))}
    orders = [
        (r.reserved or packed_for.get(r.container or "")) if r.stock else r.order for r in records
    ]
    customers = {id_: order_or_blank(client, id_).customer for id_ in set(orders) if id_}
    gone = histories(client, [record.id for record in records if not record.stock])
    left = {history.record.id: history.movements[-1].time for history in gone}
    return [
        RecalledStone(
            id=record.id,
            state=record.state,
            order=order,
            customer=customers.get(order or ""),
            container=record.container,
            location=record.location,
            date=left.get(record.id),
            variety=record.variety,
            area_m2=record.area_m2,
            parent=record.parent,
            block=record.block,
            stock=record.stock,
            held=record.held is not None,
        )
        for record, order in zip(records, orders, strict=True)
    ]


def order_or_blank(client: Client, id: str) -> OrderRecord:
    try:
        return client.order(id)
    except NotFound:
        return OrderRecord(id=id)
