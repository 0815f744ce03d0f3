"""Searches a plant for the stone in a photo, and records nothing."""

import threading

from slabtrace.records import Place
from slabtrace.storage.connection import Redis, unavailable_on_error
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.descriptors import GreyPhoto
from slabtrace_stream.fingerprints.ancestry import LedgerAncestry
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.ledger.store.unit_of_work import CardCache


class Finder:
    """Keep one: the first search loads the index, and later ones only what is new.

    Threads may share it, and take turns.
    """

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._redis = redis
        self._cards = CardCache(redis)
        self._archive = PlantIndex(redis, store)
        self._turn = threading.Lock()

    def find(self, image: bytes) -> Place | None:
        """None unless the match is sure. Raises BadInput for what is not a whole image."""
        with self._turn, unavailable_on_error():
            piece = GreyPhoto.decode(image)
            while not self._archive.follow():
                pass
            return self._archive.locate(piece, LedgerAncestry(self._redis, self._cards))
