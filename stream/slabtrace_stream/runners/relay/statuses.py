"""Copies the stations' statuses from MQTT to Redis, with the time at which each was heard."""

import logging
import time
from collections.abc import Iterable

from slabtrace.errors import BadMessage
from slabtrace.messages import Status
from slabtrace.mqtt import codec, topics
from slabtrace.mqtt.packets import Publication
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

_log = logging.getLogger(__name__)


class StatusRecorder:
    """`first_release` has the stations whose agent is from release 0.1."""

    def __init__(self, redis: Redis) -> None:
        self.first_release: set[str] = set()
        self._redis = redis
        self._unsaved: dict[str, tuple[Publication, float]] = {}

    def add(self, messages: Iterable[Publication]) -> None:
        for message in messages:
            self._unsaved[topics.split_topic(message.topic)[0]] = message, time.time()

    def save(self) -> None:
        """Each stays queued until Redis has it, for a last will comes only once."""
        for station, (message, received_at) in list(self._unsaved.items()):
            try:
                self._save(station, message, received_at)
            except BadMessage as error:
                _log.warning("Station %s sent a bad status: %s", station, error)
            del self._unsaved[station]

    def _save(self, station: str, message: Publication, received_at: float) -> None:
        if not message.payload:
            with self._redis.pipeline() as pipe:
                pipe.hdel(keys.STATIONS, station).hdel(keys.STATUS_HEARD, station).execute()
            return
        status = codec.decode_status(message.payload)
        if status.instance and codec.AGENT_VERSION not in message.properties:
            self.first_release.add(station)
        else:
            self.first_release.discard(station)
        heard_at = (
            self._retained_at(station, status, received_at) if message.retain else received_at
        )
        if heard_at is not None:
            with self._redis.pipeline() as pipe:
                pipe.hset(keys.STATIONS, station, codec.encode(status))
                pipe.hset(keys.STATUS_HEARD, station, heard_at).execute()

    def _retained_at(self, station: str, status: Status, now: float) -> float | None:
        """When a retained status was published, or None if it is no news.

        After a crash, a broker's retained status can be older than the one in Redis.
        """
        stored = self._redis.hget(keys.STATIONS, station)
        known = codec.decode_status(stored) if stored else None
        if known == status or (known and known.time and status.time and status.time < known.time):
            return None
        return min(now, max(0, status.time.timestamp())) if status.time else now
