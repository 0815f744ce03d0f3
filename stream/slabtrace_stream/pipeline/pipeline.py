"""Scores a batch of facts and records it. Both runners are thin shells around this."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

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
from slabtrace_stream.ledger import Ledger
from slabtrace_stream.pipeline.model_registry import LiveModel, live_version
from slabtrace_stream.pipeline.scoring import (
    colour_readings,
    leave_unscored,
    score_photo,
    score_readings,
)
from slabtrace_stream.retry import crash_counter, forget_crashes, isolate_failures

if TYPE_CHECKING:
    from slabtrace_stream.fingerprints.matcher import Matcher

_STALE_AT_ONCE = 100
_PHOTOS_AT_ONCE = 8
# Counting crashes costs two synced writes. A message that ended the last process is delivered
# among the first to the next one, so only the first batches need it.
_GUARDED_BATCHES = 10


class Pipeline:
    """Each call may be repeated, and may race with other processes. For one thread at a time."""

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self.ledger = Ledger(redis)
        self._redis = redis
        self._store = store
        self._live = LiveModel(redis, store)
        self._batches = 0

    def warm_up(self) -> None:
        """Loads the live model, so that the first message need not wait for it."""
        self._live.get(live_version(self._redis))

    def process(self, facts: Sequence[Fact]) -> None:
        """On return Redis has every fact: recorded, or set aside for replay.

        Only a transient failure is raised, and the caller then tries the batch again.
        """
        record = self._record_guarded if self._batches < _GUARDED_BATCHES else self._record
        isolate_failures(facts, record, partial(dead_letters.set_aside, self._redis, self._store))
        self._batches += bool(facts)

    def replay(self) -> Iterator[Rejected]:
        """Tries the set-aside messages again, and gives each one that now goes through."""
        for entry, fact in dead_letters.awaiting_replay(self._redis, self._store):
            failed: dict[bytes, Exception] = {}
            forget_crashes(self._redis, fact.digest)
            isolate_failures([fact], self._record, partial(_note_failure, failed))
            if not failed:
                dead_letters.forget(self._redis, entry)
                yield entry

    def catch_up(self) -> bool:
        """Does a little of the work that waits, and gives True if it got on. For the frames lane.

        Fingerprint searches wait after a cut, a retraction or a restart. Records wait to be judged
        again after a change of model.
        """
        searched = bool(self._redis.exists(keys.ENROLMENTS)) and self._matcher.catch_up()
        return self._judge_stale() or searched

    @cached_property
    def _matcher(self) -> "Matcher":
        """A process that sees no frame never loads the fingerprints."""
        from slabtrace_stream.fingerprints.matcher import Matcher

        return Matcher(self._redis, self._store, self.ledger)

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
        return sum(map(len, scores.values())) == len(outdated)

    def _record_guarded(self, facts: Sequence[Fact]) -> None:
        with crash_counter(self._redis, *(fact.digest for fact in facts), stage="recording"):
            self._record(facts)

    def _record(self, facts: Sequence[Fact]) -> None:
        colour_readings(facts)
        self.ledger.record(facts, partial(self._score, facts))
        note_cuts_and_retractions(self._redis, facts)
        if frames := [fact for fact in facts if isinstance(fact.message, Photo)]:
            self._matcher.take(frames)

    def _score(self, facts: Sequence[Fact], version: str | None) -> None:
        if model := self._live.get(version):
            unscored = [f for f in facts if f.score is None or f.score.model != model.version]
            score_readings(model, unscored)
            for fact in unscored:
                if isinstance(fact.message, Photo):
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


def _note_failure(failed: dict[bytes, Exception], fact: Fact, error: Exception) -> None:
    failed[fact.digest] = error
