"""Decides when a retraining is due. Light to import."""

import time

import msgspec
from msgspec import Struct

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace_stream.learning.label_index import LabelledClass, learnable, read_classes

# Up to this many slabs, each one more still teaches a variety much.
YOUNG_SLABS = 20
YOUNG_GROWTH = 0.15
GROWTH = 0.10
SURGE = 0.5
# After a retraining that took T seconds, ordinary growth waits this many times T.
REST = 10
DAY_S = 86_400


class Attempt(Struct):
    """The labelled classes as the last retraining found them."""

    classes: list[LabelledClass] = msgspec.field(default_factory=list, name="shelves")
    ended: float = 0
    seconds: float = 0


def due(classes: list[LabelledClass], last: Attempt, now: float) -> str | None:
    """Why to retrain now, or None. Growth is in shares, so a large plant retrains seldom."""
    ready = learnable(classes)
    if not ready or classes == last.classes:
        return None
    before = {labelled_class.name: labelled_class for labelled_class in learnable(last.classes)}
    for labelled_class in ready:
        if labelled_class.name not in before:
            return f"{labelled_class.variety} is new"
    rested_s = now - last.ended
    for labelled_class in ready:
        learnt = before[labelled_class.name]
        grown = labelled_class.changes >= (1 + YOUNG_GROWTH) * learnt.changes
        if (
            grown
            and min(learnt.slabs, labelled_class.slabs) <= YOUNG_SLABS
            and rested_s >= last.seconds
        ):
            return f"there is more of {labelled_class.variety}"
    growth = _changes(classes) / _changes(last.classes) - 1
    if growth >= SURGE or (growth >= GROWTH and rested_s >= REST * last.seconds):
        return f"the labelled measurements have changed by {growth:.0%}"
    return "a day has passed, and labels have changed" if rested_s >= DAY_S else None


def due_now(redis: Redis) -> str | None:
    stored = redis.hget(keys.LEARNING, "attempt")
    last = msgspec.json.decode(stored, type=Attempt) if stored else Attempt()
    return due(read_classes(redis), last, time.time())


def note_attempt(redis: Redis, classes: list[LabelledClass], seconds: float) -> None:
    redis.hset(
        keys.LEARNING, "attempt", msgspec.json.encode(Attempt(classes, time.time(), seconds))
    )


def request(redis: Redis) -> None:
    """Asks the `learn` job for a retraining, whether or not one is due."""
    redis.hset(keys.LEARNING, "requested", time.time())


def requested(redis: Redis) -> bool:
    return bool(redis.hexists(keys.LEARNING, "requested"))


def take_request(redis: Redis) -> bool:
    return bool(redis.hdel(keys.LEARNING, "requested"))


def _changes(classes: list[LabelledClass]) -> int:
    return sum(labelled_class.changes for labelled_class in classes)
