"""Threads for blocking work. None of them may keep the process from ending."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_EXIT_S = 3


class Hand:
    """One thread that does jobs in turn.

    Python waits at exit for a ThreadPoolExecutor's job, which may be retrying for ever.
    """

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    def _work(self) -> None:
        while True:
            job, future = self._jobs.get()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)


def in_thread(job: Callable[[], T]) -> Future[T]:
    return Hand().submit(job)


def exit_soon(status: int) -> None:
    """Faust's thread cannot stop while Kafka is away, and would leave a live but deaf process."""
    timer = threading.Timer(_EXIT_S, os._exit, [status])
    timer.daemon = True
    timer.start()
