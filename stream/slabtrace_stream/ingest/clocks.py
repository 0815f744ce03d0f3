"""Gives a message with an impossible time the time that counts, in its station's own order.

A time far ahead, or from a clock that was never set, counts as its arrival. That alone would
reorder a backlog that arrives in several batches, on two lanes, or twice. So Redis keeps each
station's recent pairs of stated and counted time, and a new one is fitted between its neighbours.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from slabtrace import limits
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact

# A clock without a battery starts in 1970, 1980 or 2000.
EARLIEST_TIME = datetime(2001, 1, 1, tzinfo=UTC)

_TOLERANCE = timedelta(seconds=limits.CLOCK_TOLERANCE_S)
# Longer than any retransmission takes. After it, a clock may have been set anew.
_MEMORY_S = 600
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

# ARGV: the expiry, the oldest counted time to keep, then pairs of stated and proposed time.
# Each member is "counted stated" with the stated time as its score, so both rise together.
_FIT = """
local key, fitted = KEYS[1], {}
local function counted(members)
  return members[1] and string.match(members[1], '^%d+')
end
while tonumber(counted(redis.call('ZRANGE', key, 0, 0)) or ARGV[2]) < tonumber(ARGV[2]) do
  redis.call('ZPOPMIN', key)
end
for at = 3, #ARGV, 2 do
  local stated, time = ARGV[at], ARGV[at + 1]
  local before = counted(redis.call('ZREVRANGEBYSCORE', key, stated, '-inf', 'LIMIT', 0, 1))
  local after = counted(redis.call('ZRANGEBYSCORE', key, stated, '+inf', 'LIMIT', 0, 1))
  if before and tonumber(time) < tonumber(before) then time = before end
  if after and tonumber(time) > tonumber(after) then time = after end
  redis.call('ZADD', key, stated, time .. ' ' .. stated)
  fitted[#fitted + 1] = time
end
redis.call('EXPIRE', key, ARGV[1])
return fitted
"""


def fit_times(redis: Redis, facts: Sequence[Fact], now: datetime) -> None:
    """Sets `arrived` where a fact's own time cannot count. Plausible times need no Redis."""
    groups: dict[str, list[Fact]] = defaultdict(list)
    for fact in facts:
        if not EARLIEST_TIME <= (stated := fact.message.time) <= now:
            direction = "ahead" if stated > now else "unset"
            groups[keys.clock_anchors(fact.station, direction)].append(fact)
    oldest = _microseconds(now - timedelta(seconds=_MEMORY_S))
    for key, group in groups.items():
        group.sort(key=Fact.order)
        pairs = []
        for fact in group:
            stated = fact.message.time
            proposed = stated if now < stated <= now + _TOLERANCE else now
            pairs += [_microseconds(stated), _microseconds(proposed)]
        fitted = redis.eval(_FIT, 1, key, _MEMORY_S, oldest, *pairs)
        for fact, microseconds in zip(group, fitted, strict=True):
            counted = _EPOCH + int(microseconds) * _MICROSECOND
            fact.arrived = None if counted == fact.message.time else counted


def _microseconds(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND
