"""Applies a running plant's settings: the catalogue, and retention."""

import logging
import time
from collections.abc import Iterator

from slabtrace.client import Client
from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ledger import Ledger
from slabtrace_stream.retention import frames, streams

_TRIM_S = 600
_log = logging.getLogger(__name__)


class Maintenance:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._client = Client.for_plant(plant.folder)
        self._last_error = ""
        self._next_trim = self._next_sweep = 0.0
        self._sweep: Iterator[None] = iter(())

    def step(self) -> None:
        """While the settings file has a mistake, what was in force stays so."""
        try:
            settings = self._plant.settings()
        except BadInput as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                _log.error("The settings are not applied: %s", error)
            return
        Ledger(self._client.redis).use_catalogue(settings.varieties)
        now = time.monotonic()
        if now >= self._next_trim:
            streams.trim_streams(self._client.redis, settings.retention)
            self._next_trim = now + _TRIM_S
        if now >= self._next_sweep:
            store, days = FileStore(self._plant.store_url()), settings.retention.shipped_frames_days
            self._sweep = frames.sweep(self._client, store, days)
            self._next_sweep = now + streams.DAY_S
        next(self._sweep, None)
