"""A lane's MQTT source, for the local runner and the bridge: it validates, stores, then acks.

The broker goes on queueing for a session whose process has gone for good, as when there is one
bridge fewer or the plant changes its runner. So sessions are listed in Redis, and a source takes
over what is left in any that has been abandoned.
"""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

import redis

from slabtrace.config.plant import Plant
from slabtrace.messages import Ack
from slabtrace.storage import keys
from slabtrace.storage.connection import connect
from slabtrace.storage.facts import Fact
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest.lanes import Lane, lanes_share_a_login
from slabtrace_stream.ingest.subscriber import Subscriber
from slabtrace_stream.ingest.validation import Delivery, Validator
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.retry import retry_forever

_SESSION_CHECK_S = 2
_ABANDONED_S = 10
_log = logging.getLogger(__name__)


class MqttSource:
    """`keep` makes facts durable. Sources that are `shared` split the lane's messages."""

    def __init__(
        self,
        plant: Plant,
        lane: Lane,
        reporter: HeartbeatReporter,
        keep: Callable[[list[Fact]], None],
        *,
        shared: bool,
    ) -> None:
        servers = plant.servers()
        self._broker = servers.brokers[lane.name]
        self._lane = lane
        self._by_kind = lanes_share_a_login(servers)
        self._reporter = reporter
        self._keep = keep
        self._redis = connect(servers.redis_url, timeout_s=1)  # for the list of sessions
        store = FileStore(plant.store_url())
        self._validator = Validator(connect(servers.redis_url), store, plant.stages)
        self._sessions = f"{keys.MQTT_SESSIONS}:{lane.name}"
        self._sole_session = f"slabtrace-{lane.name}"
        self._session = self._sole_session + (f"-{secrets.token_hex(6)}" if shared else "")
        self._subscriber = self._subscriber_of(self._session)
        self._next_session_check = 0.0

    def __enter__(self) -> Self:
        retry_forever(self._renew_session, self._reporter.set_trouble)
        return self

    def __exit__(self, *_: object) -> None:
        self._subscriber.__exit__()
        with suppress(redis.RedisError):
            self._redis.zadd(self._sessions, {self._session: 0})

    def step(self, wait_s: float) -> None:
        """Handles one batch, if a message comes within `wait_s`."""
        deliveries = self._subscriber.take(self._lane.batch, wait_s)
        self._reporter.set_connected(self._subscriber.subscribed)
        self._handle(self._subscriber, deliveries)
        if self._subscriber.subscribed and time.monotonic() >= self._next_session_check:
            pause_s = _SESSION_CHECK_S
            try:
                for session in self._renew_session():
                    self._take_over(session)
            except redis.RedisError:  # a bridge carries sound readings on without Redis
                pause_s = _ABANDONED_S
            self._next_session_check = time.monotonic() + pause_s

    def _handle(self, subscriber: Subscriber, deliveries: list[Delivery]) -> None:
        acks: dict[str, Ack] = {}
        if deliveries:
            with self._reporter.batch(len(deliveries), {each.station for each in deliveries}):
                acks = retry_forever(partial(self._admit, deliveries), self._reporter.set_trouble)
            self._reporter.heartbeat.rejected += sum(len(ack.rejected) for ack in acks.values())
        subscriber.finish(acks)

    def _admit(self, deliveries: list[Delivery]) -> dict[str, Ack]:
        facts, acks = self._validator.admit(deliveries)
        self._keep(facts)
        self._reporter.note_message_times({fact.station: fact.time for fact in facts})
        return acks

    def _renew_session(self) -> list[str]:
        """Also gives the abandoned sessions, by Redis's clock, as machines' clocks differ."""
        now, _ = self._redis.time()
        self._redis.zadd(self._sessions, {self._session: now})
        silent = self._redis.zrangebyscore(self._sessions, 0, now - _ABANDONED_S)
        return [session.decode() for session in silent]

    def _take_over(self, session: str) -> None:
        """Harmless if its owner lives: that one connects again, and subscribes again."""
        if not self._redis.zadd(self._sessions, {session: self._redis.time()[0]}, xx=True, ch=True):
            return
        with self._subscriber_of(session) as subscriber:
            for deliveries in subscriber.leftovers(self._lane.batch):
                self._handle(subscriber, deliveries)
        if subscriber.ended:
            self._redis.zrem(self._sessions, session)
            _log.info("Took over what the broker had kept for %s", session)

    def _subscriber_of(self, session: str) -> Subscriber:
        lane = self._lane
        share = "" if session == self._sole_session else f"$share/{self._sole_session}/"
        filters = lane.topic_filters(by_kind=self._by_kind)
        others = [each for each in lane.topic_filters(by_kind=False) if each not in filters]
        return Subscriber(
            self._broker,
            session,
            [share + each for each in filters],
            [share + each for each in others],
            wanted=lane.takes,
            window=2 * lane.batch,
        )
