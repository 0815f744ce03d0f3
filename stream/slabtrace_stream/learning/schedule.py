"""When enough is new for a retraining. Light to import."""

import time

import msgspec
from msgspec import Struct

from slabtrace.connection import Redis
from slabtrace.learning import LEARNING
from slabtrace_stream.learning.shelves import Shelf, learnable, read_shelves

# Up to this many slabs, each one more still teaches a variety much.
YOUNG_SLABS = 20
YOUNG_GROWTH = 0.15
GROWTH = 0.10
SURGE = 0.5
# After a retraining that took T seconds, ordinary growth waits this many times T.
REST = 10
DAY_S = 86_400


class Attempt(Struct):
    """The shelves as the last retraining found them."""

    shelves: list[Shelf] = []
    ended: float = 0
    seconds: float = 0


def due(shelves: list[Shelf], last: Attempt, now: float) -> str | None:
    """Why to retrain now, or None. Growth is in shares, so a large plant retrains seldom."""
    ready = learnable(shelves)
    if not ready or shelves == last.shelves:
        return None
    before = {shelf.name: shelf for shelf in learnable(last.shelves)}
    for shelf in ready:
        if shelf.name not in before:
            return f"{shelf.variety} is new"
    rested_s = now - last.ended
    for shelf in ready:
        learnt = before[shelf.name]
        grown = shelf.changes >= (1 + YOUNG_GROWTH) * learnt.changes
        if grown and min(learnt.slabs, shelf.slabs) <= YOUNG_SLABS and rested_s >= last.seconds:
            return f"there is more of {shelf.variety}"
    growth = _changes(shelves) / _changes(last.shelves) - 1
    if growth >= SURGE or (growth >= GROWTH and rested_s >= REST * last.seconds):
        return f"the labelled measurements have changed by {growth:.0%}"
    return "a day has passed, and labels have changed" if rested_s >= DAY_S else None


def due_now(redis: Redis) -> str | None:
    stored = redis.hget(LEARNING, "attempt")
    last = msgspec.json.decode(stored, type=Attempt) if stored else Attempt()
    return due(read_shelves(redis), last, time.time())


def note_attempt(redis: Redis, shelves: list[Shelf], seconds: float) -> None:
    redis.hset(LEARNING, "attempt", msgspec.json.encode(Attempt(shelves, time.time(), seconds)))


def request(redis: Redis) -> None:
    """Asks the `learn` job for a retraining, whether or not one is due."""
    redis.hset(LEARNING, "requested", time.time())


def requested(redis: Redis) -> bool:
    return bool(redis.hexists(LEARNING, "requested"))


def take_request(redis: Redis) -> bool:
    return bool(redis.hdel(LEARNING, "requested"))


def _changes(shelves: list[Shelf]) -> int:
    return sum(shelf.changes for shelf in shelves)
