"""The stock that is nearest to a colour, by CIEDE2000."""

import heapq
from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.records import Lab, Record
from slabtrace.stock import Stock
from slabtrace.storage import indexes
from slabtrace_models.data.colorimetry import delta_e

# CIEDE2000 is never less than the difference in L* over this, its largest lightness weight.
_LIGHTNESS_WEIGHT = 1.75
_FIRST_REACH, _FULL_REACH = 0.05, 150


class Shade(Struct):
    delta_e: float
    slab: Record


def like(client: Client, slab: Record, count: int, *, any_variety: bool = False) -> list[Shade]:
    """The nearest first. A slab with no variety is set beside all of them."""
    if slab.lab is None:
        raise BadInput(f"{slab.id} has no measured shade: take a dry reading of it first")
    own = None if any_variety else slab.variety
    varieties = [own] if own else list(Stock(client).names("variety"))
    found = {id_: gap for gap, id_ in nearest(client, slab.lab, varieties, count + 1)}
    others = client.records_of([id_ for id_ in found if id_ != slab.id][:count])
    return [Shade(round(found[other.id], 2), other) for other in others]


def nearest(
    client: Client, lab: Lab, varieties: Sequence[str], count: int
) -> list[tuple[float, str]]:
    """Exact: it reads ever wider bands of lightness, until nothing outside could be nearer."""
    distance = cache(lambda score: delta_e(lab, indexes.shade_of(score)))
    reach = _FIRST_REACH
    while True:
        darkest, lightest = (indexes.shade_score((lab[0] + d, 0, 0)) for d in (-reach, reach))
        step = indexes.shade_score((0.01, 0, 0)) - indexes.shade_score((0, 0, 0))
        with client.redis.pipeline() as pipe:
            for variety in varieties:
                lot = indexes.lot(variety)
                pipe.zrangebyscore(lot, max(darkest - step, 0), lightest + step, withscores=True)
            rows = [row for part in pipe.execute() for row in part]
        best = heapq.nsmallest(count, ((distance(score), id_) for id_, score in rows))
        needed = best[-1][0] * _LIGHTNESS_WEIGHT if len(best) == count else _FULL_REACH
        if min(needed, _FULL_REACH) <= reach:
            return [(gap, id_.decode()) for gap, id_ in best]
        reach = min(needed, reach * 3)
