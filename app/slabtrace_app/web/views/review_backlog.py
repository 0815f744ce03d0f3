"""Counts what waits for review, for the menu of every page."""

from slabtrace import floor
from slabtrace.client import Client
from slabtrace.learning import DoubtedLabel
from slabtrace_app.web.views.throttle import Throttle


class ReviewBacklog:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._doubts = 0
        # Each doubt is checked against its slab's facts, so a long list is checked the more seldom.
        self._throttle = Throttle()

    def doubts(self) -> list[DoubtedLabel]:
        """Those that are not in the review queue anyway, read afresh."""
        with self._throttle.working():
            doubts = floor.other_doubts(self._client)
            self._doubts = len(doubts)
        return doubts

    def count(self) -> int:
        if self._throttle.is_due:
            self.doubts()
        return floor.review_count(self._client) + self._doubts
