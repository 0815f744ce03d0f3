"""Trims expired stream entries. The facts behind them stay in the ledger."""

import time

from slabtrace.config.settings import Retention
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import Redis

DAY_S = 86_400


def trim_streams(redis: Redis, retention: Retention) -> None:
    _trim(redis, keys.EVENTS, retention.events_days)
    _trim(redis, keys.LABELLED, retention.labelled_stream_days)


def _trim(redis: Redis, stream: str, days: float) -> None:
    """Notes the last entry to go, so that a reader that missed it can be told."""
    cutoff_ms = max(0, int((time.time() - days * DAY_S) * 1000))
    for last, _ in redis.xrevrange(stream, max=cutoff_ms, count=1):
        milliseconds, sequence = streams.position(last.decode())
        with redis.pipeline() as pipe:
            pipe.hset(keys.TRIMMED, stream, last)
            pipe.xtrim(stream, minid=f"{milliseconds}-{sequence + 1}", approximate=False)
            pipe.execute()
