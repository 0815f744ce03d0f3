"""The relay's loop, between Redis and MQTT and off the lanes' path."""

import logging
import secrets
import time
from datetime import UTC, datetime
from functools import partial

from slabtrace.client import event_of
from slabtrace.config.plant import Plant
from slabtrace.errors import EventsExpired, Unavailable
from slabtrace.mqtt import topics
from slabtrace.mqtt.connection import BrokerConnection
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import connect
from slabtrace_stream.ingest.dead_letters import index_by_station
from slabtrace_stream.ingest.lanes import lanes_share_a_login
from slabtrace_stream.ledger import migrate
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.retry import retry_forever
from slabtrace_stream.runners.maintenance import Maintenance
from slabtrace_stream.runners.relay.events import publish_events
from slabtrace_stream.runners.relay.statuses import StatusRecorder

_CURSOR = "relay"
_TICK_S = 1
_WAIT_S = 0.2
_KEEPALIVE_S = 60
# The retained time must never look like a current one once the relay has stopped.
_CLOCK_EXPIRY_S = 3
_STALLED_S = 30
_log = logging.getLogger(__name__)


class Relay:
    """Publishes each event at least once. After a crash a few come again, with the same IDs."""

    def __init__(self, plant: Plant) -> None:
        servers = plant.servers()
        self._redis = connect(servers.redis_url)
        self._broker = servers.brokers["relay"]
        self._reporter = HeartbeatReporter(self._redis, "relay", ["relay"])
        self._statuses = StatusRecorder(self._redis)
        self._maintenance = Maintenance(plant)
        self._unknown_kinds = None
        if lanes_share_a_login(servers):
            from slabtrace_stream.ingest.unknown_kinds import UnknownKindListener  # loads numpy

            self._unknown_kinds = UnknownKindListener(plant, self._redis)
        self._link: BrokerConnection | None = None
        self._confirmed = self._published = ""  # the IDs of the last such events
        self._next_tick = 0.0
        self._progress_at = time.monotonic()
        self._last_failure: str | None = None

    def run(self) -> None:
        with self._reporter:
            for upgrade in (migrate, index_by_station):
                retry_forever(partial(upgrade, self._redis), self._reporter.set_trouble)
            while True:
                retry_forever(self._step, self._reporter.set_trouble)

    def _step(self) -> None:
        link = self._exchange()
        if not self._confirmed:
            cursor = self._redis.hget(keys.CURSORS, _CURSOR)
            self._confirmed = self._published = cursor.decode() if cursor else streams.OLDEST
        self._statuses.save()
        if time.monotonic() >= self._next_tick:
            self._next_tick = time.monotonic() + _TICK_S
            self._tick(link)
        if link is None:
            time.sleep(_WAIT_S)
        elif link.unconfirmed or not link.ready:
            BrokerConnection.wait([link], _WAIT_S)
        else:
            self._confirmed = self._published
            self._publish_next(link)
        if link and self._unknown_kinds:
            self._unknown_kinds.step()

    def _exchange(self) -> BrokerConnection | None:
        """Gives the connection, or None while the broker cannot be reached."""
        try:
            link = self._link = self._link or self._connect()
            was_ready, unconfirmed = link.ready, link.unconfirmed
            self._statuses.add(link.exchange())
        except Unavailable as error:
            self._warn(str(error))
            if self._link:
                self._link.close()
            self._link, self._published = None, self._confirmed
        else:
            if link.unconfirmed < unconfirmed or (link.ready and not link.unconfirmed):
                self._progress_at = time.monotonic()
            if link.ready and not was_ready:
                self._next_tick = 0  # stations that have just reconnected wait for the time
            self._warn(link.denied)
        self._reporter.set_connected(bool(self._link and self._link.ready))
        return self._link

    def _connect(self) -> BrokerConnection:
        return BrokerConnection(
            self._broker,
            f"slabtrace-relay-{secrets.token_hex(6)}",
            keepalive_s=_KEEPALIVE_S,
            topics=[topics.station_topic("+", "status")],
        )

    def _tick(self, link: BrokerConnection | None) -> None:
        if link and link.ready:
            now = datetime.now(UTC).isoformat().encode()
            link.publish(topics.CLOCK, now, qos=0, retain=True, expiry_s=_CLOCK_EXPIRY_S)
            link.flush()
        stalled = time.monotonic() - self._progress_at > _STALLED_S
        cause = self._last_failure or "the broker does not confirm them"
        self._reporter.set_problem(f"events do not reach MQTT: {cause}" if stalled else None)
        self._redis.hset(keys.CURSORS, _CURSOR, self._confirmed)
        self._maintenance.step()

    def _publish_next(self, link: BrokerConnection) -> None:
        try:
            entries = streams.read(self._redis, keys.EVENTS, self._published, wait_s=_WAIT_S)
        except EventsExpired as error:
            _log.error("Some events never reached MQTT: %s", error)
            self._published = streams.OLDEST
            return
        if entries:
            events = [event_of(entry) for entry in entries]
            publish_events(link, events, self._statuses.first_release)
            link.flush()
            self._published = entries[-1][0]
            self._reporter.heartbeat.messages += len(entries)

    def _warn(self, failure: str | None) -> None:
        if failure and failure != self._last_failure:
            _log.warning("The relay: %s", failure)
        self._last_failure = failure
