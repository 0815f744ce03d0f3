"""One retraining, from the plant's labels to a swap or a reason for none."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

import msgspec

from slabtrace import keys
from slabtrace.connection import Redis
from slabtrace.errors import BadInput, Unavailable
from slabtrace.facts import Photo, Reading
from slabtrace.learning import LEARNING, Retraining
from slabtrace.store import FileStore
from slabtrace_models.lessons import Progress
from slabtrace_stream import activation
from slabtrace_stream.learning import archive, schedule
from slabtrace_stream.learning.archive import Running
from slabtrace_stream.learning.contest import Candidate, Contest
from slabtrace_stream.learning.exam import marks
from slabtrace_stream.learning.lease import sole_trainer
from slabtrace_stream.learning.sample import gather, without_pictures
from slabtrace_stream.learning.shelves import FEWEST_SLABS, Shelf, learnable, read_shelves
from slabtrace_stream.ledger.books import catalogue_of

_CARD_KINDS = {Reading.kind: "spectra", Photo.kind: "frames"}
_log = logging.getLogger(__name__)


def retrain(
    redis: Redis,
    store: FileStore,
    progress: Progress | None = None,
    on_wait: Callable[[], None] = lambda: None,
) -> Retraining:
    """Waits for any other trainer to finish first."""
    with sole_trainer(redis, on_wait):
        return _retrain(redis, store, progress)


def retrain_if_wanted(redis: Redis, store: FileStore) -> Retraining | None:
    """A trainer on another machine may have done the work meanwhile."""
    with sole_trainer(redis, lambda: None):
        if schedule.take_request(redis) or schedule.due_now(redis):
            return _retrain(redis, store, None)
    return None


def _retrain(redis: Redis, store: FileStore, progress: Progress | None) -> Retraining:
    started = time.monotonic()
    shelves, version = read_shelves(redis), activation.live_version(redis)
    outcome = Retraining(time=datetime.now(UTC), reason="", running=version)
    running = archive.load_running(redis, store, version) if version else None
    try:
        candidate = _train(redis, store, learnable(shelves), running, progress)
    except BadInput as error:
        outcome.reason = str(error)
    else:
        outcome.seconds = round(time.monotonic() - started, 1)
        _decide(redis, store, candidate, outcome)
    redis.hset(LEARNING, "last", msgspec.json.encode(outcome))
    schedule.note_attempt(redis, shelves, time.monotonic() - started)
    archive.prune(redis, store)
    return outcome


def _train(
    redis: Redis,
    store: FileStore,
    shelves: list[Shelf],
    running: Running | None,
    progress: Progress | None,
) -> Candidate:
    if not shelves:
        raise BadInput(
            f"learning needs two varieties with {FEWEST_SLABS} labelled and measured slabs each"
        )
    stones = gather(redis, store, shelves)
    taught = {(_CARD_KINDS[shelf.kind], shelf.variety) for shelf in shelves}
    catalogue = catalogue_of(redis.hget(keys.PLANT, "catalogue"))
    try:
        return Contest(stones, running, taught, catalogue).run(progress)
    except (BadInput, Unavailable) as error:
        spectra_alone = without_pictures(stones)
        if not spectra_alone or not any(stone.pictures for stone in stones):
            raise
        _log.warning("Frames cannot be learnt now, so the candidate has spectra alone: %s", error)
        return Contest(spectra_alone, running, taught, catalogue).run(progress)


def _decide(redis: Redis, store: FileStore, candidate: Candidate, outcome: Retraining) -> None:
    version = outcome.candidate = candidate.model.version
    outcome.marks = marks(candidate.answers)
    outcome.running_marks = marks(candidate.running_answers)
    outcome.doubted = len(candidate.doubts)
    redis.hset(LEARNING, "doubts", msgspec.json.encode(candidate.doubts))
    unchanged = "the labels give the running model again" if version == outcome.running else None
    objection = unchanged or candidate.objection
    outcome.reason = objection or "the live model was changed while it was trained"
    archive.keep(redis, store, candidate.model, candidate.pedigree, outcome)
    if objection is None and activation.promote(redis, version, outcome.running):
        bar = "no worse than the running model" if outcome.running_marks else "better than chance"
        outcome.promoted, outcome.reason = True, f"it is {bar}"
        archive.note_promotion(redis, outcome)
