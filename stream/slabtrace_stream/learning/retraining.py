"""Runs one retraining: samples the labels, trains, and promotes or refuses the candidate."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from slabtrace.errors import BadInput
from slabtrace.learning import Retraining, read_rollback
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Photo, Reading
from slabtrace.storage.file_store import FileStore
from slabtrace_models.backbones.weights import WeightsMissing
from slabtrace_models.training.training_set import Progress
from slabtrace_stream.learning import provenance, schedule
from slabtrace_stream.learning.challenge import Challenge, Challenger
from slabtrace_stream.learning.holdout_metrics import holdout_metrics
from slabtrace_stream.learning.label_index import (
    FEWEST_SLABS,
    LabelledClass,
    learnable,
    read_classes,
)
from slabtrace_stream.learning.lease import sole_trainer
from slabtrace_stream.learning.provenance import Champion
from slabtrace_stream.learning.sample import gather, without_pictures
from slabtrace_stream.ledger.store.unit_of_work import catalogue_of
from slabtrace_stream.pipeline import model_registry

_CARD_KINDS = {Reading.kind: "spectra", Photo.kind: "frames"}
_log = logging.getLogger(__name__)


def retrain(
    redis: Redis,
    store: FileStore,
    progress: Progress | None = None,
    on_wait: Callable[[], None] = lambda: None,
    image_method: str | None = None,
) -> Retraining:
    """Waits for any other trainer to finish first. `image_method` replaces the live model's."""
    with sole_trainer(redis, on_wait):
        return _retrain(redis, store, progress, image_method)


def retrain_if_wanted(redis: Redis, store: FileStore) -> Retraining | None:
    """A trainer on another machine may have done the work meanwhile."""
    with sole_trainer(redis, lambda: None):
        if schedule.take_request(redis) or schedule.due_now(redis):
            return _retrain(redis, store, None, None)
    return None


def _retrain(
    redis: Redis, store: FileStore, progress: Progress | None, image_method: str | None
) -> Retraining:
    started = time.monotonic()
    classes, version = read_classes(redis), model_registry.live_version(redis)
    outcome = Retraining(time=datetime.now(UTC), reason="", running=version)
    running = provenance.load_champion(redis, store, version) if version else None
    method = image_method or _image_method(running)
    try:
        candidate, outcome.without_frames = _train(
            redis, store, learnable(classes), running, method, progress
        )
    except (BadInput, WeightsMissing) as error:
        outcome.reason = str(error)
    else:
        outcome.seconds = round(time.monotonic() - started, 1)
        _decide(redis, store, candidate, outcome, has_champion=running is not None)
    redis.hset(keys.LEARNING, "last", msgspec.json.encode(outcome))
    schedule.note_attempt(redis, classes, time.monotonic() - started)
    provenance.prune(redis, store)
    return outcome


def _image_method(running: Champion | None) -> str:
    """A plant that runs a lighter method never moves to the default's large download unasked."""
    frames = running.model.card.frames if running else None
    return "fast" if frames and frames.method != "auto" else "auto"


def _train(
    redis: Redis,
    store: FileStore,
    classes: list[LabelledClass],
    running: Champion | None,
    image_method: str,
    progress: Progress | None,
) -> tuple[Challenger, str | None]:
    """The candidate, and the reason if it had to be trained without frames."""
    if not classes:
        raise BadInput(
            f"learning needs two varieties with {FEWEST_SLABS} labelled and measured slabs each"
        )
    stones = gather(redis, store, classes)
    labelled = {
        (_CARD_KINDS[labelled_class.kind], labelled_class.variety) for labelled_class in classes
    }
    catalogue = catalogue_of(redis.hget(keys.PLANT, "catalogue"))
    try:
        return Challenge(stones, running, labelled, catalogue).run(image_method, progress), None
    except (BadInput, WeightsMissing) as error:
        spectra_alone = without_pictures(stones)
        if not spectra_alone or not any(stone.pictures for stone in stones):
            raise
        _log.warning("Frames cannot be learnt now, so the candidate has spectra alone: %s", error)
        return Challenge(spectra_alone, running, labelled, catalogue).run("auto", progress), str(
            error
        )


def _decide(
    redis: Redis,
    store: FileStore,
    candidate: Challenger,
    outcome: Retraining,
    *,
    has_champion: bool,
) -> None:
    """A rollback to a model that no longer loads is not honoured, since it judges nothing."""
    version = outcome.candidate = candidate.model.version
    outcome.marks = holdout_metrics(candidate.predictions)
    outcome.running_marks = holdout_metrics(candidate.running_predictions)
    outcome.doubted = len(candidate.doubts)
    redis.hset(keys.LEARNING, "doubts", msgspec.json.encode(candidate.doubts))
    unchanged = "the labels give the running model again" if version == outcome.running else None
    objection = unchanged or candidate.objection
    if not objection and has_champion and (rollback := read_rollback(redis)):
        objection = f"{rollback.summary}, and that holds until someone releases it"
    outcome.reason = objection or "the live model was changed while it was trained"
    provenance.keep(redis, store, candidate.model, candidate.provenance, outcome)
    if objection is None and model_registry.promote(redis, version, outcome.running):
        standard = (
            "no worse than the running model" if outcome.running_marks else "better than chance"
        )
        outcome.promoted, outcome.reason = True, f"it is {standard}"
        provenance.note_promotion(redis, outcome)
