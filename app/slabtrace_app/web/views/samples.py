"""Chooses a piece in stock that shows what a variety looks like."""

from collections.abc import Iterable

from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace.stock import Stock
from slabtrace_app.web.views import lineage

_TRIED = 3


def representatives(client: Client, stock: Stock, varieties: Iterable[str]) -> dict[str, Record]:
    """A confirmed piece where one is found, and never one whose variety is in doubt."""
    chosen = []
    for tried in stock.spread(dict.fromkeys(varieties, _TRIED)).values():
        sound = [slab for slab in tried if not (slab.variety and slab.alerts)]
        chosen += sorted(sound, key=lambda slab: slab.status != "confirmed")[:1]
    return {slab.variety or "": slab for slab in lineage.pictured(client, chosen)}


def references(client: Client, varieties: Iterable[str | None]) -> dict[str, Record]:
    """To hold a doubtful stone against, so only confirmed pieces with something to show."""
    if not (names := set(filter(None, varieties))):
        return {}
    return {
        variety: slab
        for variety, slab in representatives(client, Stock(client), names).items()
        if slab.status == "confirmed" and (slab.photo or slab.lab)
    }
