"""The learning loop's public state: models, retrainings, rollbacks, doubted labels and drift."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

Origin = Literal["given", "trained"]
Grounds = Literal["block", "measurements"]

ROLLBACK_FIELD = "rollback"


class HoldoutMetrics(Struct, kw_only=True):
    """How one model did on held-out slabs. The three figures are shares of `slabs`.

    Attributes:
        accuracy: The declared variety ranked first, whether or not the model was sure.
        identified: It was sure, and right.
        wrong: It was sure, and wrong.
        confusion: Slabs by declared variety (row) and first-ranked one, in `varieties`' order.
    """

    slabs: int
    blocks: int
    accuracy: float
    identified: float
    wrong: float
    varieties: list[str] = []
    confusion: list[list[int]] = []


class Retraining(Struct, kw_only=True):
    """How one retraining ended. `candidate` is None where none could be trained.

    `without_frames` is the reason, where there were labelled frames and they could not be learnt.
    """

    time: datetime
    promoted: bool = False
    reason: str
    candidate: str | None = None
    running: str | None = None
    marks: HoldoutMetrics | None = None
    running_marks: HoldoutMetrics | None = None
    doubted: int = 0
    seconds: float = 0
    without_frames: str | None = None

    @property
    def summary(self) -> str:
        if self.candidate is None:
            return f"No model was trained: {self.reason}"
        outcome = "went live" if self.promoted else "was refused"
        if self.candidate == self.running:
            outcome = "stays live"
        lacking = f". It has no photos: {self.without_frames}" if self.without_frames else ""
        return f"Model {self.candidate} {outcome}: {self.reason}{lacking}"


class Rollback(Struct, kw_only=True):
    """A person made an earlier model live. Until it is released, no retraining replaces it."""

    model: str
    by: str | None
    time: datetime

    @property
    def summary(self) -> str:
        return f"{self.by or 'someone'} rolled back to model {self.model}"


class ModelOrigin(Struct, kw_only=True):
    """How a model came to the plant. `provenance` names the stored list of its training slabs."""

    added: datetime
    origin: Origin = "given"
    retraining: Retraining | None = None
    provenance: str | None = msgspec.field(default=None, name="pedigree")


class HeldOutShares(Struct, kw_only=True):
    """Single measurements, cross-validated in training. `right` is a share of those identified.

    `shortlisted` is the share whose shortlist held the truth.
    """

    tested: int = 0
    accuracy: float | None = None
    identified: float = 0
    right: float | None = None
    shortlisted: float | None = None
    shortlist_length: float | None = None


class KindSummary(Struct, kw_only=True):
    method: str
    varieties: list[str]
    examples: int
    specimens: int
    held_out: HeldOutShares


class ModelInfo(Struct, kw_only=True):
    """A model that the plant keeps. Only one that it trained itself has a `retraining`.

    Only the live one can have a `rollback`.
    """

    version: str
    live: bool = False
    origin: Origin = "given"
    added: datetime | None = None
    varieties: list[str]
    spectra: KindSummary | None = None
    frames: KindSummary | None = None
    advice: list[str] = []
    retraining: Retraining | None = None
    rollback: Rollback | None = None


class DoubtedLabel(Struct, kw_only=True):
    """A slab declared as `variety`, of whose `measurements` the `doubted` pass for `resembles`.

    On the `grounds` of its block, it is the other slabs' codes that say `resembles`.
    """

    slab: str
    variety: str
    resembles: str
    doubted: int
    measurements: int
    left_out: bool
    grounds: Grounds = "measurements"


class StationDrift(Struct, kw_only=True):
    """A station that is out of step with the others now."""

    station: str
    text: str
    since: datetime


def read_models(redis: Redis) -> list[ModelInfo]:
    with redis.pipeline() as pipe:
        pipe.hget(keys.PLANT, "model").hgetall(keys.MODEL_ORIGINS).hgetall(keys.MODEL_CARDS)
        live, origins, cards, rollback = pipe.hget(keys.LEARNING, ROLLBACK_FIELD).execute()
    models = []
    for version, stored in origins.items():
        origin = msgspec.json.decode(stored, type=ModelOrigin)
        model = msgspec.json.decode(cards[version], type=ModelInfo)
        model.live, model.origin, model.added = version == live, origin.origin, origin.added
        model.retraining = origin.retraining
        if model.live and rollback:
            model.rollback = msgspec.json.decode(rollback, type=Rollback)
        models.append((origin.added, model))
    return [model for _, model in sorted(models, key=lambda pair: pair[0], reverse=True)]


def read_last_retraining(redis: Redis) -> Retraining | None:
    stored = redis.hget(keys.LEARNING, "last")
    return msgspec.json.decode(stored, type=Retraining) if stored else None


def read_rollback(redis: Redis) -> Rollback | None:
    stored = redis.hget(keys.LEARNING, ROLLBACK_FIELD)
    return msgspec.json.decode(stored, type=Rollback) if stored else None


def read_doubts(redis: Redis) -> list[DoubtedLabel]:
    return msgspec.json.decode(
        redis.hget(keys.LEARNING, "doubts") or b"[]", type=list[DoubtedLabel]
    )


def read_drifts(redis: Redis) -> list[StationDrift]:
    drifts = (msgspec.json.decode(stored, type=StationDrift) for stored in redis.hvals(keys.DRIFTS))
    return sorted(drifts, key=lambda drift: drift.station)
