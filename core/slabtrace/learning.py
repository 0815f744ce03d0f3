"""What the learning loop has to show: its models, its exams, doubted labels and drifts."""

from datetime import datetime
from typing import Literal

import msgspec
from msgspec import Struct

from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

Origin = Literal["given", "trained"]
Grounds = Literal["block", "measurements"]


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
    """How one retraining ended. `candidate` is None where none could be trained."""

    time: datetime
    promoted: bool = False
    reason: str
    candidate: str | None = None
    running: str | None = None
    marks: HoldoutMetrics | None = None
    running_marks: HoldoutMetrics | None = None
    doubted: int = 0
    seconds: float = 0

    @property
    def summary(self) -> str:
        if self.candidate is None:
            return f"No model was trained: {self.reason}"
        outcome = "is live" if self.promoted else "is not promoted"
        return f"Model {self.candidate} {outcome}: {self.reason}"


class ModelOrigin(Struct, kw_only=True):
    """How a model came to the plant. The file store has what it was trained on under `pedigree`."""

    added: datetime
    origin: Origin = "given"
    retraining: Retraining | None = None
    provenance: str | None = msgspec.field(default=None, name="pedigree")


class HeldOutShares(Struct, kw_only=True):
    """Single measurements, cross-validated in training. `right` is a share of those identified."""

    tested: int = 0
    accuracy: float | None = None
    identified: float = 0
    right: float | None = None


class KindSummary(Struct, kw_only=True):
    method: str
    varieties: list[str]
    examples: int
    specimens: int
    held_out: HeldOutShares


class ModelInfo(Struct, kw_only=True):
    """A model that the plant keeps. Only one that it trained itself has a `retraining`."""

    version: str
    live: bool = False
    origin: Origin = "given"
    added: datetime | None = None
    varieties: list[str]
    spectra: KindSummary | None = None
    frames: KindSummary | None = None
    advice: list[str] = []
    retraining: Retraining | None = None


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
        live, notes, cards = pipe.execute()
    models = []
    for version, stored in notes.items():
        note = msgspec.json.decode(stored, type=ModelOrigin)
        model = msgspec.json.decode(cards[version], type=ModelInfo)
        model.live, model.origin, model.added = version == live, note.origin, note.added
        model.retraining = note.retraining
        models.append((note.added, model))
    return [model for _, model in sorted(models, key=lambda pair: pair[0], reverse=True)]


def read_last_retraining(redis: Redis) -> Retraining | None:
    stored = redis.hget(keys.LEARNING, "last")
    return msgspec.json.decode(stored, type=Retraining) if stored else None


def read_doubts(redis: Redis) -> list[DoubtedLabel]:
    return msgspec.json.decode(
        redis.hget(keys.LEARNING, "doubts") or b"[]", type=list[DoubtedLabel]
    )


def read_drifts(redis: Redis) -> list[StationDrift]:
    drifts = (msgspec.json.decode(stored, type=StationDrift) for stored in redis.hvals(keys.DRIFTS))
    return sorted(drifts, key=lambda drift: drift.station)
