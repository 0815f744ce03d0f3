"""Reports a process's heartbeat to Redis, with its progress and not only that it is alive."""

import logging
import os
import socket
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Self

import msgspec
import redis

from slabtrace.health import HEARTBEAT_S, HEARTBEAT_VALID_S, LATENCY_BOUNDS_S, Heartbeat
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace_stream.operations import metrics_server

_log = logging.getLogger(__name__)


class HeartbeatReporter:
    """While it is open it reports from a thread of its own, and answers /metrics and /health."""

    def __init__(self, connection: Redis, job: str, roles: Iterable[str]) -> None:
        self.heartbeat = Heartbeat(
            name=f"{job} {socket.gethostname()}:{os.getpid()}", roles=list(roles)
        )
        self._redis = connection
        self._busy_since: float | None = None
        self._waited_s = 0.0
        self._heard: dict[str, float] = {}
        self._message_ages_s: dict[str, float] = {}
        self._reported = b""
        self._changed = threading.Event()
        self._open = True
        self._thread = threading.Thread(target=self._beat, name="heartbeat", daemon=True)

    def __enter__(self) -> Self:
        self.heartbeat.url = metrics_server.add(self.current)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        metrics_server.remove(self.current)
        self._open = False
        self._changed.set()
        self._thread.join(HEARTBEAT_S)

    def set_connected(self, connected: bool) -> None:
        if connected != self.heartbeat.connected:
            self.heartbeat.connected = connected
            self._changed.set()

    def set_trouble(self, trouble: str | None) -> None:
        self.heartbeat.trouble = trouble

    def set_problem(self, problem: str | None) -> None:
        if problem != self.heartbeat.problem:
            if problem:
                _log.error("Not ready: %s", problem)
            self.heartbeat.problem = problem
            self._changed.set()

    def note_message_times(self, times: Mapping[str, datetime]) -> None:
        """Takes the time of each station's latest message, so that a slow clock shows."""
        now = time.time()
        for station, sent in times.items():
            self._message_ages_s[station] = round(max(0, now - sent.timestamp()), 1)

    @contextmanager
    def batch(
        self, messages: int, stations: Iterable[str] = (), waited_s: float = 0
    ) -> Iterator[None]:
        """Stands around the work on one batch, which has already spent `waited_s` in Kafka."""
        self._heard.update(dict.fromkeys(stations, time.time()))
        self._waited_s, self._busy_since = waited_s, time.monotonic()
        yield
        latency_s = waited_s + time.monotonic() - self._busy_since
        self._busy_since = None
        self.heartbeat.messages += messages
        self.heartbeat.latencies[bisect_left(LATENCY_BOUNDS_S, latency_s)] += messages
        self.heartbeat.latency_sum_s += latency_s * messages

    def current(self) -> Heartbeat:
        since = self._busy_since
        self.heartbeat.stuck_s = 0 if since is None else round(time.monotonic() - since, 1)
        self.heartbeat.lag_s = (
            0 if since is None else round(self.heartbeat.stuck_s + self._waited_s, 1)
        )
        return self.heartbeat

    def _beat(self) -> None:
        while self._open:
            self._changed.clear()
            try:
                self._report()
            except redis.RedisError as error:
                _log.debug("No heartbeat sent: %s", error)
            self._changed.wait(HEARTBEAT_S)
        with suppress(redis.RedisError):
            self._redis.zrem(keys.PROCESSES, self._reported)

    def _report(self) -> None:
        heartbeat, now = msgspec.json.encode(self.current()), time.time()
        heard, self._heard = self._heard, {}
        ages_s, self._message_ages_s = self._message_ages_s, {}
        with self._redis.pipeline() as pipe:
            pipe.zrem(keys.PROCESSES, self._reported).zremrangebyscore(keys.PROCESSES, 0, now)
            pipe.zadd(keys.PROCESSES, {heartbeat: now + HEARTBEAT_VALID_S})
            if heard:
                pipe.hset(keys.LAST_HEARD, mapping=heard)
            if ages_s:
                pipe.hset(keys.MESSAGE_AGES, mapping=ages_s)
            pipe.execute()
        self._reported = heartbeat
