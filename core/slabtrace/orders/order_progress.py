"""How far an order has come: what is reserved, packed and shipped, and the spread of its shade."""

from collections import defaultdict

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.partial_records import partial_records
from slabtrace.records import Lab, OrderRecord, Record
from slabtrace.shades.difference import spread
from slabtrace.stock import Amount


class OrderProgress(Struct, kw_only=True):
    """An order with its totals.

    Attributes:
        remaining_m2: What is asked for, and not yet reserved, packed or shipped.
        spread: The largest CIEDE2000 between two of its pieces of one variety and finish.
    """

    order: OrderRecord
    reserved: Amount
    packed: Amount
    shipped: Amount
    remaining_m2: float | None
    spread: float | None


def progress(client: Client, order: OrderRecord) -> OrderProgress:
    steps = {"reserved": order.reserved, "packed": order.packed, "shipped": order.shipped}
    pieces = {step: list(partial_records(client.redis, ids)) for step, ids in steps.items()}
    amounts = {step: Amount.of(step, records) for step, records in pieces.items()}
    covered_m2 = sum(amount.area_m2 for amount in amounts.values())
    return OrderProgress(
        order=order,
        remaining_m2=order.area_m2 and round(max(order.area_m2 - covered_m2, 0), 4),
        spread=_spread([record for records in pieces.values() for record in records]),
        **amounts,
    )


def pieces_of(order: OrderRecord) -> list[str]:
    return [*order.reserved, *order.packed, *order.shipped]


def _spread(records: list[Record]) -> float | None:
    shades: dict[object, list[Lab]] = defaultdict(list)
    for record in records:
        if record.lab:
            shades[record.variety, record.finish].append(record.lab)
    return max((round(spread(labs), 2) for labs in shades.values()), default=None)
