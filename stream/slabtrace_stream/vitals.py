"""A process's pulse in Redis, which shows progress and not just that it is alive."""

import logging
import os
import socket
import threading
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

import msgspec
import redis

from slabtrace import keys
from slabtrace.connection import Redis
from slabtrace.health import LATENCY_BOUNDS_S, PULSE_S, PULSE_VALID_S, Pulse
from slabtrace_stream import endpoint

_log = logging.getLogger(__name__)


class Vitals:
    """While it is open it reports from a thread of its own, and answers /metrics and /health."""

    def __init__(self, connection: Redis, job: str, roles: Iterable[str]) -> None:
        self.pulse = Pulse(name=f"{job} {socket.gethostname()}:{os.getpid()}", roles=list(roles))
        self._redis = connection
        self._busy_since: float | None = None
        self._waited_s = 0.0
        self._heard: dict[str, float] = {}
        self._reported = b""
        self._changed = threading.Event()
        self._open = True
        self._thread = threading.Thread(target=self._beat, name="vitals", daemon=True)

    def __enter__(self) -> Self:
        self.pulse.url = endpoint.add(self.current)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        endpoint.remove(self.current)
        self._open = False
        self._changed.set()
        self._thread.join(PULSE_S)

    def set_connected(self, connected: bool) -> None:
        if connected != self.pulse.connected:
            self.pulse.connected = connected
            self._changed.set()

    def set_trouble(self, trouble: str | None) -> None:
        self.pulse.trouble = trouble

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
        self.pulse.messages += messages
        self.pulse.latencies[bisect_left(LATENCY_BOUNDS_S, latency_s)] += messages
        self.pulse.latency_sum_s += latency_s * messages

    def current(self) -> Pulse:
        since = self._busy_since
        self.pulse.stuck_s = 0 if since is None else round(time.monotonic() - since, 1)
        self.pulse.lag_s = 0 if since is None else round(self.pulse.stuck_s + self._waited_s, 1)
        return self.pulse

    def _beat(self) -> None:
        while self._open:
            self._changed.clear()
            try:
                self._report()
            except redis.RedisError as error:
                _log.debug("No pulse sent: %s", error)
            self._changed.wait(PULSE_S)
        with suppress(redis.RedisError):
            self._redis.zrem(keys.PROCESSES, self._reported)

    def _report(self) -> None:
        pulse, now = msgspec.json.encode(self.current()), time.time()
        heard, self._heard = self._heard, {}
        with self._redis.pipeline() as pipe:
            pipe.zrem(keys.PROCESSES, self._reported).zremrangebyscore(keys.PROCESSES, 0, now)
            pipe.zadd(keys.PROCESSES, {pulse: now + PULSE_VALID_S})
            if heard:
                pipe.hset(keys.LAST_HEARD, mapping=heard)
            pipe.execute()
        self._reported = pulse
