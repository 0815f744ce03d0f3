"""Searches a plant for the stone in a photo, and records nothing."""

import threading

from slabtrace.connection import Redis, reaching
from slabtrace.records import Place
from slabtrace.store import FileStore
from slabtrace_models.fingerprints.prints import Face
from slabtrace_stream.fingerprints.archive import Archive
from slabtrace_stream.fingerprints.stones import Stones
from slabtrace_stream.ledger.books import Cards


class Finder:
    """Keep one: the first search loads the index, and later ones only what is new.

    Threads may share it, and take turns.
    """

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._redis = redis
        self._cards = Cards(redis)
        self._archive = Archive(redis, store)
        self._turn = threading.Lock()

    def find(self, image: bytes) -> Place | None:
        """None unless the match is sure. Raises BadInput for what is not a whole image."""
        with self._turn, reaching():
            piece = Face.decode(image)
            while not self._archive.follow():
                pass
            return self._archive.locate(piece, Stones(self._redis, self._cards))
