"""Enrols a plant's photos, and searches among them with what the ledger knows of each stone."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache

from slabtrace.errors import NotFound, SlabtraceError, Unavailable
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.descriptors import Descriptors
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.parents import ParentSearch
from slabtrace_models.fingerprints.photos import GreyPhoto
from slabtrace_models.fingerprints.queries import piece_fingerprint
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.ancestry import LedgerAncestry
from slabtrace_stream.fingerprints.index.compaction import Compactor
from slabtrace_stream.fingerprints.index.reader import IndexReader
from slabtrace_stream.fingerprints.index.segments import IndexRow
from slabtrace_stream.fingerprints.journal import Enrolment
from slabtrace_stream.ledger.store.unit_of_work import CardCache

_log = logging.getLogger(__name__)


class PlantIndex:
    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._redis = redis
        self._store = store
        self._cards = CardCache(redis)
        self._reader = reader = IndexReader(redis, store)
        self._compactor = Compactor(reader.folder, self._refile)
        self._gallery = Gallery(
            self._read_photo, lambda: (reader.tables("stock"), reader.tables("shipped"))
        )

    def ancestry(self) -> LedgerAncestry:
        """A fresh view of the ledger, for one search."""
        return LedgerAncestry(self._redis, self._cards)

    def enrol(self, frame: Photo) -> bool:
        """False for a photo that cannot be read. The index need not be complete."""
        if (photo := self.photo(frame.image)) is None:
            return False
        enrolment = Enrolment(
            slab=frame.slab,
            image=frame.image,
            as_parent=Descriptors.of(photo.keypoints).dumps(),
            as_piece=piece_fingerprint(photo.main_piece()).dumps() if frame.unlabelled else None,
        )
        file = journal.keep(self._store, enrolment)
        if all(row.file != file for row in self._reader.rows_of(frame.image)):
            journal.append(self._redis, file, frame.image)
        return True

    def follow(self) -> bool:
        """Reads a page of the journal. True if the index is then complete."""
        return self._reader.follow()

    def compact(self) -> bool:
        """Does one step of the index's upkeep. True if there may be more."""
        return self._compactor.step(self._reader.segments)

    def parent_search(self, stones: LedgerAncestry, own: str | None = None) -> ParentSearch:
        @cache
        def slabs_in(image: str) -> list[str]:
            shown = (slab for slab in self._slabs_in(image) if stones.shows(image, slab))
            return [slab for slab in shown if not stones.is_too_late(image, slab, own)]

        return ParentSearch(self._gallery, slabs_in, stones, own)

    def pieces_on(self, image: str, slab: str, stones: LedgerAncestry) -> Iterator[tuple[str, str]]:
        """The other stones' unlabelled frames that `slab`'s photo contains: image and stone."""

        @cache
        def others(piece: str) -> list[str]:
            shown = (other for other in self._slabs_in(piece) if other != slab)
            return [other for other in shown if not stones.is_too_late(image, slab, other)]

        def unplaced(piece: str) -> bool:
            return any(not f.place for other in others(piece) for f in stones.unlabelled(other))

        pieces = self._reader.tables("pieces")
        if pieces and self.photo(image) is not None:
            for piece in self._gallery.pieces_on(
                image, pieces, lambda p: bool(others(p)), unplaced
            ):
                yield from ((piece, other) for other in others(piece))

    def has(self, image: str) -> bool:
        """False once it is forgotten or its file is lost, and until it is enrolled again."""
        return bool(self._reader.rows_of(image)) and self.photo(image) is not None

    def photo(self, image: str) -> GreyPhoto | None:
        try:
            return self._gallery.photo(image)
        except NotFound as error:
            _log.warning("A frame is left out of the fingerprints: %s", error)
            return None

    def _slabs_in(self, image: str) -> list[str]:
        return sorted({row.slab for row in self._reader.rows_of(image)})

    def _refile(self, rows: Sequence[IndexRow]) -> list[IndexRow | None]:
        stones, held = self.ancestry(), journal.holds(self._redis, [row.entry for row in rows])
        return [
            row._replace(shipped=stones.has_left(row.slab)) if is_held else None
            for row, is_held in zip(rows, held, strict=True)
        ]

    def _read_photo(self, image: str) -> GreyPhoto:
        try:
            return GreyPhoto.decode(self._store.get(image))
        except Unavailable:
            raise
        except SlabtraceError as error:
            raise NotFound(str(error)) from error
