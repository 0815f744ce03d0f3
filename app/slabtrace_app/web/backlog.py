"""How much waits for review, which every page shows."""

import time

from slabtrace import floor
from slabtrace.client import Client
from slabtrace.learning import DoubtedLabel

# Each doubt is checked against its slab's facts, so a long list is checked the more seldom.
_REST_FOR_WORK = 100


class Backlog:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._doubts = 0
        self._due = 0.0

    def doubts(self) -> list[DoubtedLabel]:
        """Those that are not in the review queue anyway, read afresh."""
        started = time.thread_time()
        doubts = floor.other_doubts(self._client)
        self._doubts = len(doubts)
        self._due = time.monotonic() + (time.thread_time() - started) * _REST_FOR_WORK
        return doubts

    def count(self) -> int:
        if time.monotonic() >= self._due:
            self.doubts()
        return floor.review_count(self._client) + self._doubts
