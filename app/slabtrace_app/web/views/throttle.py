"""Throttles costly page figures."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

# A result is reused for this many times as long as it took to compute.
_REUSE_FACTOR = 100


class Throttle:
    """The longer the work took, the longer its result serves."""

    def __init__(self) -> None:
        self._due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    @contextmanager
    def working(self) -> Iterator[None]:
        started = time.thread_time()
        yield
        self._due = time.monotonic() + (time.thread_time() - started) * _REUSE_FACTOR
