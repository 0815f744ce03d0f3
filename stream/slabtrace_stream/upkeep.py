"""Keeps a running plant in line with its settings: the catalogue, and retention."""

import logging
import time

from slabtrace.connection import Redis
from slabtrace.errors import BadInput
from slabtrace.plant import Plant
from slabtrace_stream import retention
from slabtrace_stream.ledger import Ledger

_RETENTION_S = 600
_log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, plant: Plant, redis: Redis) -> None:
        self._plant = plant
        self._redis = redis
        self._complaint = ""
        self._next_retention = 0.0

    def step(self) -> None:
        """While the settings file has a mistake, what was in force stays so."""
        try:
            settings = self._plant.settings()
        except BadInput as error:
            if str(error) != self._complaint:
                self._complaint = str(error)
                _log.error("The settings are not applied: %s", error)
            return
        Ledger(self._redis).use_catalogue(settings.varieties)
        if time.monotonic() >= self._next_retention:
            retention.trim_streams(self._redis, settings.retention)
            self._next_retention = time.monotonic() + _RETENTION_S
