"""Finds the items of a batch that keep failing, by bisection."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from slabtrace_stream.retry.crashes import PoisonMessage
from slabtrace_stream.retry.transient import is_transient

T = TypeVar("T")

_TRIES = 3
_log = logging.getLogger(__name__)


def isolate_failures(
    items: Sequence[T],
    work: Callable[[Sequence[T]], None],
    give_up: Callable[[T, Exception], None],
    tries: int = _TRIES,
) -> None:
    """Does `work` on all `items` but those that keep failing, which go to `give_up`."""
    try:
        if items:
            work(items)
    except Exception as error:
        if is_transient(error):
            raise
        if len(items) > 1:
            isolate_failures(items[: len(items) // 2], work, give_up)
            isolate_failures(items[len(items) // 2 :], work, give_up)
        elif tries > 1 and not isinstance(error, PoisonMessage):
            isolate_failures(items, work, give_up, tries - 1)
        else:
            _log.exception("A message keeps crashing")
            give_up(items[0], error)
