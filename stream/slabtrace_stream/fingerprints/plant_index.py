"""One process's index of a plant's photos, which follows the journal."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from slabtrace.errors import NotFound, SlabtraceError, Unavailable
from slabtrace.records import Place
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_models.fingerprints.descriptors import Descriptors, GreyPhoto
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.parents import locate
from slabtrace_stream.fingerprints import journal
from slabtrace_stream.fingerprints.ancestry import LedgerAncestry
from slabtrace_stream.fingerprints.journal import Enrolment, JournalEntry

_AT_ONCE = 200
_FETCHERS = 8  # S3 takes tens of milliseconds for each file
_LEAST_SHARE_IN_USE = 0.7
_log = logging.getLogger(__name__)


class PlantIndex:
    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._redis = redis
        self._store = store
        self._start_over()

    def _start_over(self) -> None:
        self._gallery = Gallery(self._read_face, self._print)
        self._after = b"0-0"
        self._entry_ids: dict[str, bytes] = {}
        self._files: dict[str, str] = {}
        self._slabs: dict[str, list[str]] = defaultdict(list)
        self._sought: set[str] = set()

    def enrol(self, photo: Photo) -> bool:
        """False for a photo that cannot be read. It does not need the index."""
        if (face := self.face(photo.image)) is None:
            return False
        enrolment = Enrolment(
            slab=photo.slab,
            image=photo.image,
            as_parent=face.print.dumps(),
            as_piece=face.print_as_piece.dumps() if photo.unlabelled else None,
        )
        file = journal.keep(self._store, enrolment)
        if not (file in self._entry_ids and journal.holds(self._redis, self._entry_ids[file])):
            journal.append(self._redis, file, photo.image)
        return True

    def follow(self) -> bool:
        """Reads a page of the journal. True if the index is then complete."""
        entries, length = journal.read(self._redis, self._after, _AT_ONCE)
        if length < _LEAST_SHARE_IN_USE * len(self._entry_ids):
            self._start_over()  # which frees the memory of the photos that were forgotten
            return self.follow()
        for entry, enrolment in zip(entries, self._fetch_all(entries), strict=True):
            if enrolment:
                self._add(entry.file, enrolment)
                self._entry_ids[entry.file] = entry.id
            self._after = entry.id
        return len(entries) < _AT_ONCE

    def locate(
        self, piece: GreyPhoto, stones: LedgerAncestry, own: str | None = None
    ) -> Place | None:
        def slabs_in(image: str) -> list[str]:
            shown = (slab for slab in self._slabs[image] if stones.shows(image, slab))
            return [slab for slab in shown if not stones.is_too_late(image, slab, own)]

        return locate(self._gallery, piece, slabs_in, stones, own)

    def pieces_on(self, image: str, slab: str, stones: LedgerAncestry) -> Iterator[tuple[str, str]]:
        """The other stones' unlabelled frames that `slab`'s photo contains: image and stone."""

        def others(piece: str) -> list[str]:
            shown = (other for other in self._slabs[piece] if other != slab)
            return [other for other in shown if not stones.is_too_late(image, slab, other)]

        def waiting(piece: str) -> bool:
            return any(
                not fact.place for other in others(piece) for fact in stones.unlabelled(other)
            )

        if self.face(image) is None:
            return
        for piece in self._gallery.pieces_on(image, lambda piece: bool(others(piece)), waiting):
            yield from ((piece, other) for other in others(piece))

    def has(self, image: str) -> bool:
        """False once it is forgotten, or its files are lost."""
        try:
            self._print(image)
        except NotFound:
            return False
        return self.face(image) is not None

    def face(self, image: str) -> GreyPhoto | None:
        try:
            return self._gallery.face(image)
        except NotFound as error:
            _log.warning("A frame is left out of the fingerprints: %s", error)
            return None

    def _add(self, file: str, enrolment: Enrolment) -> None:
        image = enrolment.image
        if image not in self._files:
            self._gallery.add(image, Descriptors.loads(enrolment.as_parent))
        if enrolment.as_piece is not None and image not in self._sought:
            self._gallery.add_piece(image, Descriptors.loads(enrolment.as_piece))
            self._sought.add(image)
        if enrolment.slab not in self._slabs[image]:
            self._slabs[image].append(enrolment.slab)
        self._files[image] = file

    def _fetch_all(self, entries: list[JournalEntry]) -> list[Enrolment | None]:
        files = [entry.file for entry in entries]
        if len(files) < _FETCHERS:
            return list(map(self._fetch, files))
        with ThreadPoolExecutor(_FETCHERS) as pool:
            return list(pool.map(self._fetch, files))

    def _fetch(self, file: str) -> Enrolment | None:
        try:
            return journal.fetch(self._store, file)
        except Unavailable:
            raise
        except SlabtraceError as error:
            _log.warning("A fingerprint is left out: %s", error)
            return None

    def _print(self, image: str) -> Descriptors:
        if image in self._files and (enrolment := self._fetch(self._files[image])):
            return Descriptors.loads(enrolment.as_parent)
        raise NotFound(f"the photo {image} has no fingerprint")

    def _read_face(self, image: str) -> GreyPhoto:
        try:
            return GreyPhoto.decode(self._store.get(image))
        except SlabtraceError as error:
            raise NotFound(str(error)) from error
