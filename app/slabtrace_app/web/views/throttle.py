"""How often a figure that is dear to work out is worked out again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_REST_FOR_WORK = 100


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
        self._due = time.monotonic() + (time.thread_time() - started) * _REST_FOR_WORK
