"""The stock that is nearest to a colour, by CIEDE2000."""

import heapq
from collections.abc import Sequence
from functools import cache
from operator import ge
from typing import NamedTuple

from msgspec import Struct

from slabtrace.client import Client
from slabtrace.errors import BadInput
from slabtrace.partial_records import partial_records
from slabtrace.records import Lab, Record
from slabtrace.shades.difference import delta_e
from slabtrace.stock import Filter, Stock
from slabtrace.storage import indexes

# CIEDE2000 is never less than the difference in L* over this, its largest lightness weight.
_LIGHTNESS_WEIGHT = 1.75
_FIRST_REACH, _FULL_REACH = 0.05, 150


class Shade(Struct):
    delta_e: float
    slab: Record


class ShadeFilter(NamedTuple):
    """Which pieces to set beside a slab. The length and width are the least, either way round."""

    any_variety: bool = False
    siblings: bool = False
    finish: str | None = None
    thickness_mm: float | None = None
    length_mm: float | None = None
    width_mm: float | None = None

    def admits(self, piece: Record, slab: Record) -> bool:
        is_sibling = piece.parent is not None and piece.parent in (slab.parent, slab.id)
        sides = sorted((piece.size_mm or (0, 0))[:2])
        least = sorted((self.length_mm or 0, self.width_mm or 0))
        return (
            piece.id != slab.id
            and (self.siblings or not is_sibling)
            and all(map(ge, sides, least))
            and Filter(finish=self.finish, thickness_mm=self.thickness_mm).admits(piece)
        )


def like(client: Client, slab: Record, among: ShadeFilter, start: int, count: int) -> list[Shade]:
    """A page of them, the nearest first. A slab with no variety is set beside all of them."""
    if slab.lab is None:
        raise BadInput(f"{slab.id} has no measured shade: take a dry reading of it first")
    own = None if among.any_variety else slab.variety
    varieties = [own] if own else list(Stock(client).names("variety"))
    admitted: list[str] = []
    gaps: dict[str, float] = {}
    wanted = 2 * (start + count)
    while True:
        found = nearest(client, slab.lab, varieties, wanted)
        new = [id_ for _, id_ in found if id_ not in gaps]
        gaps |= {id_: gap for gap, id_ in found}
        admitted += [p.id for p in partial_records(client.redis, new) if among.admits(p, slab)]
        if len(admitted) >= start + count or len(found) < wanted:
            page = client.records_of(admitted[start : start + count])
            return [Shade(round(gaps[piece.id], 2), piece) for piece in page]
        wanted *= 8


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
