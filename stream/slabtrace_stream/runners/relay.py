"""Between Redis and MQTT, off the lanes' path: events and verdicts out, station statuses in."""

import logging
import time
from collections import defaultdict, deque
from datetime import UTC, datetime
from typing import Any

import msgspec
from paho.mqtt.client import MQTTMessage

from slabtrace.client import event_of
from slabtrace.config.plant import Plant
from slabtrace.errors import BadMessage, EventsExpired
from slabtrace.mqtt import codec, topics
from slabtrace.mqtt.client import mqtt_client
from slabtrace.records import Record, SlabChanged
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import connect
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.maintenance import Maintenance

_CURSOR = "relay"
_TICK_S = 1
_CONFIRM_S = 10
_log = logging.getLogger(__name__)


class Relay:
    """Publishes each event at least once. After a crash a few come again, with the same IDs."""

    def __init__(self, plant: Plant) -> None:
        servers = plant.servers()
        self._redis = connect(servers.redis_url)
        self._maintenance = Maintenance(plant)
        self._broker = servers.brokers["relay"]
        self._statuses: deque[tuple[str, bytes]] = deque()
        self._after: str | None = None
        self._next_tick = 0.0
        self._client = mqtt_client(self._broker)
        self._client.max_inflight_messages = 0
        self._client.on_connect = self._on_connect
        self._client.on_message = self._on_status

    def run(self) -> None:
        self._client.connect_async(self._broker.host, self._broker.port)
        self._client.loop_start()
        with HeartbeatReporter(self._redis, "relay", ["relay"]) as reporter:
            while True:
                reporter.set_connected(self._client.is_connected())
                reporter.heartbeat.messages += retry_forever(self._step, reporter.set_trouble)

    def _step(self) -> int:
        if self._after is None:
            self._after = (self._redis.hget(keys.CURSORS, _CURSOR) or b"0").decode()
        self._note_statuses()
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + _TICK_S
            self._redis.hset(keys.CURSORS, _CURSOR, self._after)
            self._client.publish(topics.CLOCK, datetime.now(UTC).isoformat())
            self._maintenance.step()
        if not self._client.is_connected():
            time.sleep(0.2)
            return 0
        try:
            entries = streams.read(self._redis, keys.EVENTS, self._after, wait_s=0.2)
        except EventsExpired as error:
            _log.error("Some events never reached MQTT: %s", error)
            self._after = streams.OLDEST
            return 0
        if entries and self._publish(entries):
            self._after = entries[-1][0]
        return len(entries)

    def _publish(self, entries: list[streams.Entry]) -> bool:
        """Whether the broker has confirmed them all."""
        events = [event_of(entry) for entry in entries]
        verdicts: dict[str, dict[str, Record]] = defaultdict(dict)
        for event in events:
            if isinstance(event, SlabChanged):
                for station in event.stations:
                    verdicts[station][event.slab] = event.record
        for station, records in verdicts.items():
            payload = msgspec.json.encode(list(records.values()))
            self._client.publish(topics.verdicts_topic(station), payload, qos=1)
        for event in events:
            last = self._client.publish(topics.EVENTS, msgspec.json.encode(event), qos=1)
        try:
            last.wait_for_publish(_CONFIRM_S)
            return last.is_published()
        except (RuntimeError, ValueError):  # how paho says that the link is down
            return False

    def _note_statuses(self) -> None:
        """Each stays queued until Redis has it, for a last will comes only once."""
        while self._statuses:
            self._note_status(*self._statuses[0])
            self._statuses.popleft()

    def _note_status(self, station: str, payload: bytes) -> None:
        if not payload:
            self._redis.hdel(keys.STATIONS, station)
            return
        try:
            self._redis.hset(keys.STATIONS, station, codec.encode(codec.decode_status(payload)))
        except BadMessage as error:
            _log.warning("Station %s sent a bad status: %s", station, error)

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _props: Any) -> None:
        if reason.is_failure:
            _log.error("The broker refused the relay: %s", reason)
        else:
            client.subscribe(topics.station_topic("+", "status"), qos=1)

    def _on_status(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        self._statuses.append((topics.split_topic(message.topic)[0], bytes(message.payload)))
