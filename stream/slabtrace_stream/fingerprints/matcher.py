"""Enrols frames, and does the chores that keep their places right."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

from slabtrace.connection import Redis
from slabtrace.facts import Fact, Photo
from slabtrace.store import FileStore
from slabtrace_stream.faults import isolate, strike
from slabtrace_stream.fingerprints import chores
from slabtrace_stream.fingerprints.archive import Archive
from slabtrace_stream.fingerprints.chores import Chore
from slabtrace_stream.fingerprints.stones import Stones
from slabtrace_stream.ledger import Ledger
from slabtrace_stream.ledger.books import Cards
from slabtrace_stream.ledger.transaction import transact

_CHORES_AT_ONCE = 8
_log = logging.getLogger(__name__)


class Matcher:
    """A frame is recorded, then enrolled, then compared with what the journal has by then.

    Of two frames that race, the one enrolled second therefore always sees the other.
    """

    def __init__(self, redis: Redis, store: FileStore, ledger: Ledger) -> None:
        self._redis = redis
        self._ledger = ledger
        self._cards = Cards(redis)
        self._archive = Archive(redis, store)

    def take(self, facts: Sequence[Fact]) -> None:
        """For recorded frames. While the index is loading, their searches wait as chores."""
        due: list[Chore] = []
        for fact in facts:
            assert isinstance(fact.message, Photo)
            with strike(self._redis, fact.digest):
                if self._archive.enrol(fact.message):
                    due += self._after_frame(fact, fact.message)
        chores.raise_all(self._redis, due)
        self._work(due)

    def catch_up(self) -> bool:
        """Loads some more of the index, or does a few chores. True if there may be more."""
        if not self._archive.follow():
            return True
        return self._work(chores.some(self._redis, _CHORES_AT_ONCE))

    def _after_frame(self, fact: Fact, photo: Photo) -> list[Chore]:
        stones = self._stones()
        if photo.unlabelled and any(
            f.digest == fact.digest for f in stones.unlabelled(photo.slab)[:1]
        ):
            # That frame says which IDs this stone may replace.
            return list(_about_stone(stones, photo.slab))
        return list(_about_photo(photo))

    def _work(self, due: Sequence[Chore]) -> bool:
        """Does these, and the ones that they raise. True if it got on."""
        waiting, got_on = list(due), False
        for chore in waiting:
            with chores.taking(self._redis, chore) as ticket:
                if ticket is None:
                    continue
                if not self._archive.follow():
                    return True
                isolate([chore], partial(self._try, ticket, waiting), _give_up)
                transact(self._redis, partial(chores.close, chore, ticket))
                got_on = True
        return got_on

    def _try(self, ticket: bytes, waiting: list[Chore], one: Sequence[Chore]) -> None:
        [chore] = one
        with strike(self._redis, chore.field):
            if chore.kind == "piece":
                self._place(chore, ticket)
            else:
                raised = list(self._following_from(chore))
                chores.raise_all(self._redis, raised)
                waiting += raised

    def _following_from(self, chore: Chore) -> Iterator[Chore]:
        stones = self._stones()
        if chore.kind == "photo":
            for image, slab in self._archive.pieces_on(chore.subject, chore.slab, stones):
                yield Chore("piece", image, slab)
        else:
            for slab in stones.touched_by(bytes.fromhex(chore.subject)):
                yield from _about_stone(stones, slab)

    def _place(self, chore: Chore, ticket: bytes) -> None:
        stones, slab = self._stones(), chore.slab
        if (face := self._archive.face(chore.subject)) is None:
            return
        for fact, photo in stones.frames(slab):
            if photo.unlabelled and photo.image == chore.subject:
                place = None if fact.retracted else self._archive.locate(face, stones, slab)
                if place != fact.place and not self._rests_on_a_lost_photo(fact, stones):
                    self._ledger.place(
                        slab, fact.digest, place, partial(chores.holds, chore, ticket)
                    )

    def _rests_on_a_lost_photo(self, fact: Fact, stones: Stones) -> bool:
        """Such a match cannot be checked again, and stands."""
        old = fact.place
        return bool(old and stones.shows(old.image, old.slab) and not self._archive.has(old.image))

    def _stones(self) -> Stones:
        return Stones(self._redis, self._cards)


def _about_photo(photo: Photo) -> Iterator[Chore]:
    if photo.unlabelled:
        yield Chore("piece", photo.image, photo.slab)
    yield Chore("photo", photo.image, photo.slab)


def _about_stone(stones: Stones, slab: str) -> Iterator[Chore]:
    for _, photo in stones.frames(slab):
        yield from _about_photo(photo)


def _give_up(chore: Chore, error: Exception) -> None:
    _log.error("Gave up a fingerprint search (%s %s): %s", chore.kind, chore.slab, error)
