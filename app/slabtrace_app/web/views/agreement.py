"""Compares the live model's first guesses with the labels of the stock."""

from collections import Counter
from typing import NamedTuple

from slabtrace.client import Client
from slabtrace.stock import Stock

_PIECES_A_VARIETY = 20


class Agreement(NamedTuple):
    """Stones by declared variety (row) and first-ranked one, in the order of `varieties`."""

    varieties: list[str]
    confusion: list[list[int]]


def in_stock(client: Client, version: str) -> Agreement:
    """From a sample. Pieces with no measurement of their own count once, as their parent."""
    stock = Stock(client)
    sample = stock.spread(dict.fromkeys(stock.names("variety"), _PIECES_A_VARIETY))
    stones = {
        slab.id if slab.readings or slab.frames else slab.parent: (variety, slab.measured)
        for variety, slabs in sample.items()
        for slab in slabs
        if slab.measured and slab.model == version and slab.source in ("declared", "inherited")
    }
    pairs = Counter(stones.values())
    names = sorted({name for pair in pairs for name in pair})
    return Agreement(names, [[pairs[row, column] for column in names] for row in names])
