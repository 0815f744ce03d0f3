"""A Redis lease that admits one trainer at a time, across all machines."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from redis import RedisError

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

_LEASE_S = 30


def is_training(redis: Redis) -> bool:
    return bool(redis.exists(keys.TRAINER_LEASE))


@contextmanager
def sole_trainer(redis: Redis, on_wait: Callable[[], None]) -> Iterator[None]:
    """Waits its turn. A dead trainer's lease runs out; safety rests on `activation.promote`."""
    lock = redis.lock(keys.TRAINER_LEASE, timeout=_LEASE_S, sleep=0.5, thread_local=False)
    if not lock.acquire(blocking=False):
        on_wait()
        lock.acquire()
    done = threading.Event()

    def renew() -> None:
        while not done.wait(_LEASE_S / 6):
            with suppress(RedisError):
                lock.reacquire()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        done.set()
        with suppress(RedisError):
            lock.release()
