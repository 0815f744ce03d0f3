"""Searches a plant for the stones in a photo, and records nothing."""

import threading

from slabtrace.storage.connection import Redis, unavailable_on_error
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.parents import Match
from slabtrace_models.fingerprints.photos import GreyPhoto
from slabtrace_stream.fingerprints.plant_index import PlantIndex


class Finder:
    """Keep one, since it caches photos and the newest fingerprints. Threads may share it."""

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._index = PlantIndex(redis, store)
        self._lock = threading.Lock()

    def find_pieces(self, image: bytes) -> list[Match]:
        """As `ParentSearch.of_pieces`. Raises BadInput for what is not a whole image."""
        with self._lock, unavailable_on_error():
            photo = GreyPhoto.decode(image)
            while not self._index.follow():
                pass
            return self._index.parent_search(self._index.ancestry()).of_pieces(photo)
