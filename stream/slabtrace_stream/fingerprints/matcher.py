"""Enrols frames, and does the chores that keep their places right."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact, Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.fingerprints import tasks
from slabtrace_stream.fingerprints.ancestry import LedgerAncestry
from slabtrace_stream.fingerprints.plant_index import PlantIndex
from slabtrace_stream.fingerprints.tasks import SearchTask
from slabtrace_stream.ledger import Ledger
from slabtrace_stream.ledger.store.transaction import transact
from slabtrace_stream.ledger.store.unit_of_work import CardCache
from slabtrace_stream.retry import crash_counter, isolate_failures

_TASKS_AT_ONCE = 8
_log = logging.getLogger(__name__)


class Matcher:
    """A frame is recorded, then enrolled, then compared with what the journal has by then.

    Of two frames that race, the one enrolled second therefore always sees the other.
    """

    def __init__(self, redis: Redis, store: FileStore, ledger: Ledger) -> None:
        self._redis = redis
        self._ledger = ledger
        self._cards = CardCache(redis)
        self._archive = PlantIndex(redis, store)

    def take(self, facts: Sequence[Fact]) -> None:
        """For recorded frames. While the index is loading, their searches wait as chores."""
        due: list[SearchTask] = []
        for fact in facts:
            assert isinstance(fact.message, Photo)
            with crash_counter(self._redis, fact.digest):
                if self._archive.enrol(fact.message):
                    due += self._after_frame(fact, fact.message)
        tasks.enqueue(self._redis, due)
        self._work(due)

    def catch_up(self) -> bool:
        """Loads some more of the index, or does a few chores. True if there may be more."""
        if not self._archive.follow():
            return True
        return self._work(tasks.sample(self._redis, _TASKS_AT_ONCE))

    def _after_frame(self, fact: Fact, photo: Photo) -> list[SearchTask]:
        stones = self._stones()
        if photo.unlabelled and any(
            f.digest == fact.digest for f in stones.unlabelled(photo.slab)[:1]
        ):
            # That frame says which IDs this stone may replace.
            return list(_about_stone(stones, photo.slab))
        return list(_about_photo(photo))

    def _work(self, due: Sequence[SearchTask]) -> bool:
        """Does these, and the ones that they raise. True if it got on."""
        waiting, got_on = list(due), False
        for task in waiting:
            with tasks.leased(self._redis, task) as fencing_token:
                if fencing_token is None:
                    continue
                if not self._archive.follow():
                    return True
                isolate_failures([task], partial(self._try, fencing_token, waiting), _give_up)
                transact(self._redis, partial(tasks.close, task, fencing_token))
                got_on = True
        return got_on

    def _try(
        self, fencing_token: bytes, waiting: list[SearchTask], one: Sequence[SearchTask]
    ) -> None:
        [task] = one
        with crash_counter(self._redis, task.field):
            if task.kind == "piece":
                self._place(task, fencing_token)
            else:
                raised = list(self._following_from(task))
                tasks.enqueue(self._redis, raised)
                waiting += raised

    def _following_from(self, task: SearchTask) -> Iterator[SearchTask]:
        stones = self._stones()
        if task.kind == "photo":
            for image, slab in self._archive.pieces_on(task.subject, task.slab, stones):
                yield SearchTask("piece", image, slab)
        else:
            for slab in stones.touched_by(bytes.fromhex(task.subject)):
                yield from _about_stone(stones, slab)

    def _place(self, task: SearchTask, fencing_token: bytes) -> None:
        stones, slab = self._stones(), task.slab
        if (face := self._archive.face(task.subject)) is None:
            return
        for fact, photo in stones.frames(slab):
            if photo.unlabelled and photo.image == task.subject:
                place = None if fact.retracted else self._archive.locate(face, stones, slab)
                if place != fact.place and not self._rests_on_a_lost_photo(fact, stones):
                    self._ledger.place(
                        slab, fact.digest, place, partial(tasks.holds, task, fencing_token)
                    )

    def _rests_on_a_lost_photo(self, fact: Fact, stones: LedgerAncestry) -> bool:
        """Such a match cannot be checked again, and stands."""
        old = fact.place
        return bool(old and stones.shows(old.image, old.slab) and not self._archive.has(old.image))

    def _stones(self) -> LedgerAncestry:
        return LedgerAncestry(self._redis, self._cards)


def _about_photo(photo: Photo) -> Iterator[SearchTask]:
    if photo.unlabelled:
        yield SearchTask("piece", photo.image, photo.slab)
    yield SearchTask("photo", photo.image, photo.slab)


def _about_stone(stones: LedgerAncestry, slab: str) -> Iterator[SearchTask]:
    for _, photo in stones.frames(slab):
        yield from _about_photo(photo)


def _give_up(task: SearchTask, error: Exception) -> None:
    _log.error("Gave up a fingerprint search (%s %s): %s", task.kind, task.slab, error)
