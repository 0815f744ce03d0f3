"""Failure handling: transient failures are retried, and poison messages are isolated."""

from slabtrace_stream.retry.crashes import (
    MAX_CRASHES,
    PoisonMessage,
    crash_counter,
    forget_crashes,
)
from slabtrace_stream.retry.isolation import isolate_failures
from slabtrace_stream.retry.transient import is_transient, retry_forever

__all__ = [
    "MAX_CRASHES",
    "PoisonMessage",
    "crash_counter",
    "forget_crashes",
    "is_transient",
    "isolate_failures",
    "retry_forever",
]
