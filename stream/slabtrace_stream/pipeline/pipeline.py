"""Scores a batch of facts and records it. Both runners are thin shells around this."""

import gc
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING

from slabtrace.errors import Unavailable
from slabtrace.messages import Measurement
from slabtrace.records import Rejected
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact, Photo
from slabtrace.storage.file_store import FileStore
from slabtrace.verdicts import Score
from slabtrace_models.inference.model import Model
from slabtrace_stream.fingerprints.tasks import note_cuts_and_retractions
from slabtrace_stream.ingest import dead_letters
from slabtrace_stream.ledger import Ledger, migrate
from slabtrace_stream.pipeline.camera_calibration import CameraCalibrator
from slabtrace_stream.pipeline.model_registry import LiveModel, live_version
from slabtrace_stream.pipeline.scoring import (
    colour_readings,
    inspect_photos,
    leave_unscored,
    score_photo,
    score_readings,
)
from slabtrace_stream.retry import crash_counter, forget_crashes, is_transient, isolate_failures

if TYPE_CHECKING:
    from slabtrace_stream.fingerprints.matcher import Matcher

_STALE_AT_ONCE = 100
_PHOTOS_AT_ONCE = 8
# Counting crashes costs two synced writes. A message that ended the last process is delivered
# among the first to the next one, so only the first batches need it.
_GUARDED_BATCHES = 10
_PAUSE_AFTER_FAILURE_S = 10
_PROPAGATION_S = 0.25
_log = logging.getLogger(__name__)


@contextmanager
def _garbage_collector_paused() -> Iterator[None]:
    """A batch of readings makes many small objects, which the collector would scan repeatedly."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Pipeline:
    """Each call may be repeated, and may race with other processes. For one thread at a time.

    `problem` says why frames cannot be scored, with the remedy. They are recorded all the same,
    and scored once the cause has gone.
    """

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self.ledger = Ledger(redis)
        self.problem: str | None = None
        self._redis = redis
        self._store = store
        self._live = LiveModel(redis, store)
        self._replay_failures: list[Exception] | None = None
        self._cameras = CameraCalibrator(redis, self.ledger)
        self._batches = 0
        self._paused_until: dict[str, float] = {}
        self._checked_model: str | None = None
        self._next_model_check = 0.0

    def warm_up(self, *, frames: bool = False) -> None:
        """Upgrades older records and loads the live model, before any message is taken."""
        migrate(self._redis)
        self._live.get(live_version(self._redis))
        if frames:
            self._check_model()

    def process(self, facts: Sequence[Fact]) -> None:
        """On return Redis has every fact: recorded, or set aside for replay.

        Only a transient failure is raised, and the caller then tries the batch again.
        """
        record = self._record_guarded if self._batches < _GUARDED_BATCHES else self._record
        isolate_failures(facts, record, self._set_aside)
        self._batches += bool(facts)

    def replay(self) -> Iterator[Rejected]:
        """Tries the set-aside messages again, and gives each one that now goes through."""
        forget_crashes(self._redis)
        try:
            for entry, fact in dead_letters.awaiting_replay(self._redis, self._store):
                self._replay_failures = []
                isolate_failures([fact], self._record, self._set_aside)
                if not self._replay_failures:
                    dead_letters.forget(self._redis, entry)
                    yield entry
        finally:
            self._replay_failures = None

    def catch_up(self) -> bool:
        """Does a little of all the work that waits, and gives True if it made progress.

        It is for the frames lane. Changes that reach many records are made in steps. Fingerprint
        searches wait after a cut, a retraction or a restart. Records wait to be judged again after
        a change of model.
        """
        self._check_model()
        calibrated = self._background_step("Calibrating cameras", self._cameras.step)
        propagated = self._background_step("Propagating a change", self._propagate)
        searched = self._background_step("Searching fingerprints", self._search)
        judged = not self.problem and self._background_step("Judging again", self._judge_stale)
        return calibrated or propagated or searched or judged

    def _background_step(self, name: str, step: Callable[[], bool]) -> bool:
        """A fault in background work must not end the process, and stop new messages with it."""
        if time.monotonic() < self._paused_until.get(name, 0):
            return False
        try:
            return step()
        except Exception as error:
            if is_transient(error):
                raise
            _log.exception("%s failed, and will be tried again", name)
            self._paused_until[name] = time.monotonic() + _PAUSE_AFTER_FAILURE_S
            return False

    def _check_model(self) -> None:
        """Once for each model, and then again from time to time while there is a problem."""
        version = live_version(self._redis)
        due = self.problem and time.monotonic() >= self._next_model_check
        if version == self._checked_model and not due:
            return
        model, self.problem = self._live.get(version), None
        if version and model is None:
            self.problem = (
                f"the live model {version} cannot be loaded, and the log says why: "
                "choose another with `slabtrace model use`"
            )
        elif model:
            try:
                model.check_ready()
            except Unavailable as error:
                self.problem = f"frames are kept, but cannot be scored: {error}"
        self._checked_model = version
        self._next_model_check = time.monotonic() + _PAUSE_AFTER_FAILURE_S

    def _propagate(self) -> bool:
        """Takes several short steps, since one for each batch would starve in a busy lane."""
        deadline, worked = time.monotonic() + _PROPAGATION_S, False
        while time.monotonic() < deadline and self.ledger.work():
            worked = True
        return worked

    def _search(self) -> bool:
        return bool(self._redis.exists(keys.ENROLMENTS)) and self._matcher.catch_up()

    @cached_property
    def _matcher(self) -> "Matcher":
        """A process that sees no frame never loads the fingerprints."""
        from slabtrace_stream.fingerprints.matcher import Matcher

        return Matcher(self._redis, self._store, self.ledger, self._set_aside)

    def _judge_stale(self) -> bool:
        slabs = self.ledger.stale(_STALE_AT_ONCE)
        version = live_version(self._redis) if slabs else None
        model = self._live.get(version)
        if not slabs or version != (model and model.version):
            return False
        outdated = self.ledger.outdated(slabs, model.version) if model else []
        # New frames wait while old ones are scored, so only a few are taken at a time.
        photos = sum(isinstance(fact.message, Photo) for fact in outdated)
        if model and photos > _PHOTOS_AT_ONCE:
            slabs = slabs[: max(1, len(slabs) * _PHOTOS_AT_ONCE // photos)]
            outdated = self.ledger.outdated(slabs, model.version)
        scores = self._rescore(model, outdated) if model else {}
        self.ledger.refresh(slabs, scores)
        if sum(map(len, scores.values())) < len(outdated):
            self._wait_for_backbone(slabs)
            return False
        return True

    def _set_aside(self, fact: Fact, error: Exception) -> None:
        if self._replay_failures is None:
            dead_letters.set_aside(self._redis, self._store, fact, error)
        else:
            self._replay_failures.append(error)  # it keeps the entry that it has

    def _record_guarded(self, facts: Sequence[Fact]) -> None:
        with crash_counter(self._redis, *(fact.digest for fact in facts), stage="recording"):
            self._record(facts)

    def _record(self, facts: Sequence[Fact]) -> None:
        frames = [fact for fact in facts if isinstance(fact.message, Photo)]
        colour_readings(facts)
        for frame in frames:
            with crash_counter(self._redis, frame.digest, stage="inspecting"):
                inspect_photos(self._store, [frame])
        with nullcontext() if frames else _garbage_collector_paused():
            self.ledger.record(facts, partial(self._score, facts))
        note_cuts_and_retractions(self._redis, facts)
        if frames:
            self._cameras.note(frames)
            self._queue_unscored(frames)
            self._matcher.take(frames)

    def _queue_unscored(self, frames: Sequence[Fact]) -> None:
        """With a live model, a frame has no score only where the backbone could not be had."""
        slabs = [f.message.slab for f in frames if f.score is None and isinstance(f.message, Photo)]
        if slabs and live_version(self._redis):
            self._wait_for_backbone(slabs)

    def _wait_for_backbone(self, slabs: Sequence[str]) -> None:
        self.ledger.queue(slabs)
        if not self.problem:
            self._checked_model = None  # so that the next check finds the cause

    def _score(self, facts: Sequence[Fact], version: str | None) -> None:
        if model := self._live.get(version):
            unscored = [f for f in facts if f.score is None or f.score.model != model.version]
            score_readings(model, unscored)
            for fact in unscored:
                if isinstance(fact.message, Photo) and not self.problem:
                    with crash_counter(self._redis, fact.digest, stage="scoring"):
                        score_photo(model, self._store, fact, fact.message)

    def _rescore(self, model: Model, facts: list[Fact]) -> dict[str, dict[bytes, Score]]:
        scores: dict[str, dict[bytes, Score]] = defaultdict(dict)
        isolate_failures(
            facts, partial(self._score, version=model.version), partial(leave_unscored, model)
        )
        for fact in facts:
            assert isinstance(fact.message, Measurement)
            if fact.score and fact.score.model == model.version:
                scores[fact.message.slab][fact.digest] = fact.score
        return scores
