"""Search over the IDs of slabs, containers and orders."""

import re
import threading
from contextlib import suppress

from slabtrace import floor
from slabtrace.client import Client
from slabtrace.errors import SlabtraceError
from slabtrace.names import are_similar
from slabtrace.records import OrderRecord, Record
from slabtrace.search import IdSearch, fold
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Filter, Stock
from slabtrace.storage import keys
from slabtrace_app.web.views.lookup import Kind, Target, names_like

# Customers are searched among this many of the orders that changed last.
_RECENT_ORDERS = 200
_CANDIDATES = 2000


class SearchHits(floor.Hits):
    orders: list[OrderRecord]


class PlantSearch:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._slabs, self._containers, self._orders = (
            IdSearch(client.redis, key) for key in (keys.ALL, keys.CONTAINER_IDS, keys.ORDER_IDS)
        )

    def start(self) -> None:
        """Loads the IDs in the background, so that the first search need not."""

        def load() -> None:
            with suppress(SlabtraceError):
                self.similar("1")

        threading.Thread(target=load, name="search loader", daemon=True).start()

    def find(self, text: str, count: int) -> SearchHits:
        """The IDs that start with the text, then those that have it elsewhere.

        Where no slab's ID has it, the slabs are the stock of the varieties that it may name.
        """
        client, first = self._client, floor.search(self._client, text, count)
        slabs = _others(self._slabs, text, [slab.id for slab in first.slabs], count)
        crates = _others(self._containers, text, [crate.id for crate in first.containers], count)
        orders = {id_: client.order(id_) for id_ in _others(self._orders, text, [], count)}
        if wanted := fold(text):
            recent = client.orders(0, _RECENT_ORDERS)
            orders |= {order.id: order for order in recent if wanted in fold(order.customer or "")}
        return SearchHits(
            first.slabs + client.records_of(slabs) or self._of_varieties(text, count),
            first.containers + client.containers_of(crates),
            list(orders.values())[:count],
        )

    def _of_varieties(self, text: str, count: int) -> list[Record]:
        found: list[Record] = []
        for name in names_like(self._client, "variety", text):
            if len(found) < count:
                found += Stock(self._client, Filter(variety=name)).records(0, count - len(found))
        return found

    def similar(self, id_: str) -> list[Target]:
        """Known IDs that differ from this one only in letter case, separators or leading zeros."""
        runs = (run.lstrip("0") for run in re.findall(r"\d+|[^\W\d_]+", id_))
        longest = max(runs, key=len, default="")
        indexes: dict[Kind, IdSearch] = {"slab": self._slabs, "crate": self._containers}
        return [
            Target(kind, other)
            for kind, index in indexes.items()
            for other in index.find(longest, _CANDIDATES)
            if are_similar(id_, other)
        ]


def _others(index: IdSearch, text: str, listed: list[str], count: int) -> list[str]:
    if len(listed) >= count:
        return []
    found = sorted(set(index.find(text, count)) - set(listed), key=natural_key)
    return found[: count - len(listed)]
