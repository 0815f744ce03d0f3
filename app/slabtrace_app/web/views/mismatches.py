"""Counts the mismatches in stock, by the variety that they are labelled with."""

from collections import Counter
from collections.abc import Iterator

from slabtrace import floor
from slabtrace.client import Client
from slabtrace.records import Record
from slabtrace.stock import Filter
from slabtrace.storage import keys
from slabtrace_app.web.views.throttle import Throttle

_BATCH = 500


class MismatchCounts:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._places: Counter[tuple[str, str, str | None]] = Counter()
        # It reads every open alert, so a long list is read the more seldom.
        self._throttle = Throttle()

    def by_variety(self, within: Filter) -> Counter[str]:
        if self._throttle.is_due:
            self.refresh()
        found: Counter[str] = Counter()
        for (variety, location, crate), pieces in self._places.items():
            if within.location in (None, location) and within.crate in (None, crate):
                found[variety] += pieces
        return found

    def refresh(self) -> None:
        with self._throttle.working():
            self._places = Counter(
                (slab.variety or "", slab.location or "", slab.container)
                for slab in self._alerted()
                if slab.stock and slab.status == "mismatch"
            )

    def _alerted(self) -> Iterator[Record]:
        ids = floor.texts(self._client.redis.zrange(keys.SLAB_ALERTS, 0, -1))
        for start in range(0, len(ids), _BATCH):
            yield from self._client.records_of(ids[start : start + _BATCH])
