"""The former home of `mark_stale`."""

from slabtrace_stream.ledger.store.queues import mark_stale

__all__ = ["mark_stale"]
