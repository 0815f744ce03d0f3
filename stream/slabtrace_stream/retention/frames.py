"""Deletes the frames of stone that left long ago. Records, scores and labelled frames stay."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta

from slabtrace.client import Client
from slabtrace.records import SlabChanged
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Photo
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.fingerprints import journal


class _FrameUsage:
    """Which frames nothing needs any more. Slabs with the same image share one file."""

    def __init__(self, cutoff: datetime) -> None:
        self._cutoff = cutoff
        self._origins: dict[str, str] = {}
        self._old: dict[str, list[str]] = {}
        self._current: set[str] = set()
        self._needed: set[str] = set()

    def add(self, dossiers: Iterable[Dossier]) -> None:
        for dossier in dossiers:
            record = dossier.record
            assert record is not None
            if record.origin:
                self._origins[record.id] = record.origin
            photos = [(f.message.image, f) for f in dossier.facts if isinstance(f.message, Photo)]
            if record.stock or record.updated is None or record.updated > self._cutoff:
                self._current.add(record.id)
                self._needed.update(image for image, _ in photos)
            elif photos:
                self._old[record.id] = [image for image, _ in photos]
                self._needed.update(image for image, fact in photos if fact.taught)

    def unneeded(self) -> set[str]:
        """A piece's evidence includes its ancestors' frames."""
        line = self._current
        spared: set[str] = set()
        while line := line - spared:
            spared |= line
            line = {self._origins[id_] for id_ in line if id_ in self._origins}
        kept = self._needed.union(*(self._old.get(id_, ()) for id_ in spared))
        return {image for images in self._old.values() for image in images} - kept


def sweep(client: Client, store: FileStore, days: float) -> Iterator[None]:
    """One pass over the plant. It yields after each small step, so that its caller can go on."""
    since = client.last_event_id()
    usage = _FrameUsage(datetime.now(UTC) - timedelta(days=days))
    for ids in client.pages_of_ids():
        usage.add(client.dossiers_of(ids))
        yield
    if not usage.unneeded():
        return
    stored = set(store.names())
    # A piece may have come back, or got a label, since its page was read.
    changed = {e.slab for e in client.events(since, follow=False) if isinstance(e, SlabChanged)}
    usage.add(client.dossiers_of(list(changed)))
    images = usage.unneeded() & stored
    journal.forget(client.redis, store, images)
    for count, image in enumerate(images, 1):
        store.delete(image)
        if count % 100 == 0:
            yield
