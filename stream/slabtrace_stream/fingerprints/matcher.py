"""Enrols frames, and runs the searches that keep their places right."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from slabtrace.names import normalise_id
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact, Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.parents import Match
from slabtrace_stream.fingerprints import journal, tasks
from slabtrace_stream.fingerprints.ancestry import LedgerAncestry
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.fingerprints.tasks import SearchTask
from slabtrace_stream.ledger import Ledger
from slabtrace_stream.ledger.store.transaction import transact
from slabtrace_stream.retry import crash_counter, isolate_failures

_TASKS_SAMPLED = 8
_STEP_S = 0.05  # after which a step of background work starts no further task
_FOLLOW_UPS_BEFORE_ACK = 8
_log = logging.getLogger(__name__)


class Matcher:
    """A frame is recorded, then enrolled, then compared with what the journal has by then.

    Of two frames that race, the one enrolled second therefore always sees the other.
    `set_aside` is given a frame whose search keeps crashing.
    """

    def __init__(
        self,
        redis: Redis,
        store: FileStore,
        ledger: Ledger,
        set_aside: Callable[[Fact, Exception], None],
    ) -> None:
        self._redis = redis
        self._store = store
        self._ledger = ledger
        self._set_aside = set_aside
        self._index = PlantIndex(redis, store)
        self._outdated: Iterator[journal.JournalEntry] = iter(())

    def take(self, facts: Sequence[Fact]) -> None:
        """For recorded frames. While the index is incomplete, their searches wait as tasks."""
        for fact in facts:
            assert isinstance(fact.message, Photo)
            with crash_counter(self._redis, fact.digest, stage="enrolling"):
                enrolled = self._index.enrol(fact.message)
            due = deque(self._after_frame(fact, fact.message) if enrolled else ())
            tasks.enqueue(self._redis, due)
            for _ in range(len(due) + _FOLLOW_UPS_BEFORE_ACK):
                if not due or not self._index.follow():
                    break
                self._run(due.popleft(), due.extend)

    def catch_up(self) -> bool:
        """Does one short step of the work that waits. True if there may be more."""
        if not self._index.follow():
            return True
        deadline, progressed = time.monotonic() + _STEP_S, False
        for task in tasks.sample(self._redis, _TASKS_SAMPLED):
            progressed |= self._run(task)
            if time.monotonic() > deadline:
                break
        return self._index.compact() or progressed or self._upgrade_one()

    def _after_frame(self, fact: Fact, photo: Photo) -> list[SearchTask]:
        stones = self._index.ancestry()
        if photo.unlabelled and any(
            f.digest == fact.digest for f in stones.unlabelled(photo.slab)[:1]
        ):
            # That frame says which IDs this stone may replace.
            return list(_about_stone(stones, photo.slab))
        return list(_about_photo(photo))

    def _run(
        self, task: SearchTask, on_raised: Callable[[list[SearchTask]], None] | None = None
    ) -> bool:
        """False if it is done already, or in another worker's hands."""
        with tasks.leased(self._redis, task) as token:
            if token is None:
                return False
            if self._index.follow():
                stones = self._index.ancestry()
                frames = [f for f, p in stones.frames(task.slab) if p.image == task.subject]

                def work() -> None:
                    if raised := list(self._do(task, token, stones, frames)):
                        tasks.enqueue(self._redis, raised)
                        if on_raised:
                            on_raised(raised)

                self._guarded(work, frames[0] if frames else None, task.field, "searching")
                transact(self._redis, partial(tasks.close, task, token))
            return True

    def _guarded(
        self, work: Callable[[], None], frame: Fact | None, name: bytes, stage: str
    ) -> None:
        """Gives the work up if it keeps crashing, and then sets its frame aside."""

        def attempt(_: object) -> None:
            with crash_counter(self._redis, frame.digest if frame else name, stage=stage):
                work()

        def give_up(_: object, error: Exception) -> None:
            _log.error("Gave up %s %s: %s", stage, name.decode(), error)
            if frame:
                self._set_aside(frame, error)

        isolate_failures([name], attempt, give_up)

    def _do(
        self, task: SearchTask, token: bytes, stones: LedgerAncestry, frames: list[Fact]
    ) -> Iterator[SearchTask]:
        """Gives the tasks that follow from it."""
        if task.kind == "piece":
            self._place(task, token, stones, frames)
        elif task.kind == "photo":
            for image, slab in self._index.pieces_on(task.subject, task.slab, stones):
                yield SearchTask("piece", image, slab)
        else:
            for slab in stones.affected_by(bytes.fromhex(task.subject)):
                yield from _about_stone(stones, slab)

    def _place(
        self, task: SearchTask, token: bytes, stones: LedgerAncestry, frames: list[Fact]
    ) -> None:
        if (photo := self._index.photo(task.subject)) is None:
            return
        search = self._index.parent_search(stones, task.slab)
        for fact in frames:
            if isinstance(fact.message, Photo) and fact.message.unlabelled:
                match = Match() if fact.retracted else search.of_pieces(photo, limit=1)[0]
                if match != (fact.place, fact.rivals) and not self._stands(fact, match, stones):
                    fence = partial(tasks.holds, task, token)
                    self._ledger.place(task.slab, fact.digest, match.place, fence, match.rivals)

    def _stands(self, fact: Fact, match: Match, stones: LedgerAncestry) -> bool:
        """A place stands if its photo cannot be searched, or only an older method finds it."""
        old = fact.place
        if old is None or not stones.shows(old.image, old.slab):
            return False
        return not self._index.has(old.image) or (old.share is None and not any(match))

    def _upgrade_one(self) -> bool:
        """Makes one fingerprint of an older format again from its photo. False if none is left."""
        if (entry := next(self._outdated, None)) is None:
            self._outdated = journal.outdated(self._redis)
            if (entry := next(self._outdated, None)) is None:
                return False
        old = journal.fetch(self._store, entry.file)
        for fact, photo in self._index.ancestry().frames(normalise_id(old.slab)) if old else ():
            if old and photo.image == old.image:
                self._guarded(partial(self._enrol_again, photo), fact, entry.id, "enrolling")
        journal.delete(self._redis, self._store, entry)
        return True

    def _enrol_again(self, photo: Photo) -> None:
        if self._index.enrol(photo):
            tasks.enqueue(self._redis, _about_photo(photo))


def _about_photo(photo: Photo) -> Iterator[SearchTask]:
    if photo.unlabelled:
        yield SearchTask("piece", photo.image, photo.slab)
    yield SearchTask("photo", photo.image, photo.slab)


def _about_stone(stones: LedgerAncestry, slab: str) -> Iterator[SearchTask]:
    for _, photo in stones.frames(slab):
        yield from _about_photo(photo)
