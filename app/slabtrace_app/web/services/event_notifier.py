"""Wakes the event subscribers at each new event, so that none holds a thread or a connection."""

import asyncio
import threading
import time
from contextlib import suppress

from redis import RedisError

from slabtrace.storage import keys, streams
from slabtrace.storage.connection import Redis

_BATCHING_DELAY_S = 0.02


class EventNotifier:
    """Each notification replaces `signal`: take it before reading, and wait on it afterwards."""

    def __init__(self, redis: Redis) -> None:
        self.signal = asyncio.Event()
        self.closed = False
        self._redis = redis

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        threading.Thread(
            target=self._listen, args=(loop,), name="event notifier", daemon=True
        ).start()

    def close(self) -> None:
        self.closed = True
        self._notify()

    def _notify(self) -> None:
        signal, self.signal = self.signal, asyncio.Event()
        signal.set()

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        while not self.closed:
            try:
                newest = streams.newest(self._redis, keys.EVENTS)
                with suppress(RuntimeError):  # the loop has just closed
                    loop.call_soon_threadsafe(self._notify)
                time.sleep(_BATCHING_DELAY_S)
                while not (self.closed or self._redis.xread({keys.EVENTS: newest}, 1, 1000)):
                    pass
            except (RedisError, OSError, ValueError):
                time.sleep(1)
