"""The journal of enrolments: a Redis stream that names each fingerprint in the file store."""

import logging
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from slabtrace.errors import NewerFormat, SlabtraceError, Unavailable
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore

FORMAT_VERSION = 2
START = b"0-0"

_NAME_BYTES = 32
_IMAGE_BYTES = 10
_PAGE = 1000
_log = logging.getLogger(__name__)


class Enrolment(Struct, kw_only=True):
    """One stone's photo, as the file store keeps it.

    Attributes:
        as_piece: For an unlabelled frame, the fingerprint by which later photos find it.
    """

    format: int = FORMAT_VERSION
    slab: str
    image: str
    as_parent: bytes
    as_piece: bytes | None = None


class _Versioned(Struct):
    format: int


class JournalEntry(NamedTuple):
    id: bytes
    file: str
    image_prefix: str
    format: int

    @property
    def is_outdated(self) -> bool:
        return self.format < FORMAT_VERSION


def id_order(id: bytes) -> tuple[int, ...]:
    return tuple(map(int, id.split(b"-")))


def keep(store: FileStore, enrolment: Enrolment) -> str:
    return store.put(msgspec.msgpack.encode(enrolment))


def fetch(store: FileStore, file: str) -> Enrolment | None:
    """None, with a warning, for one that is lost, damaged or of a newer format."""
    try:
        data = store.get(file)
        if (found := msgspec.msgpack.decode(data, type=_Versioned).format) > FORMAT_VERSION:
            raise NewerFormat(f"it has format {found}, which needs a newer Slabtrace")
    except Unavailable:
        raise
    except SlabtraceError as error:
        _log.warning("A fingerprint is left out: %s", error)
        return None
    return msgspec.msgpack.decode(data, type=Enrolment)


def append(redis: Redis, file: str, image: str) -> None:
    redis.xadd(keys.ENROLMENTS, {"p": bytes.fromhex(file + _prefix(image)), "v": FORMAT_VERSION})


def holds(redis: Redis, ids: Sequence[str]) -> list[bool]:
    """Whether each entry is still in the journal."""
    with redis.pipeline(transaction=False) as pipe:
        for id_ in ids:
            pipe.xrange(keys.ENROLMENTS, id_, id_)
        return list(map(bool, pipe.execute()))


def read(redis: Redis, after: bytes, count: int) -> tuple[list[JournalEntry], int]:
    """The next entries, and how many the whole journal has."""
    with redis.pipeline() as pipe:
        found, length = (
            pipe.xrange(keys.ENROLMENTS, b"(" + after, "+", count).xlen(keys.ENROLMENTS).execute()
        )
    return [_entry(*one) for one in found], length


def outdated(redis: Redis) -> Iterator[JournalEntry]:
    """The entries of an older format. The newest come first, as the likeliest to be in stock."""
    if not any(entry.is_outdated for entry in read(redis, START, 1)[0]):
        return
    before = b"+"
    while found := redis.xrevrange(keys.ENROLMENTS, before, "-", _PAGE):
        before = b"(" + found[-1][0]
        for entry in (_entry(*one) for one in found):
            if entry.is_outdated and holds(redis, [entry.id.decode()])[0]:
                yield entry


def delete(redis: Redis, store: FileStore, entry: JournalEntry) -> None:
    # In this order, a crash leaves no file that nothing names.
    store.delete(entry.file)
    redis.xdel(keys.ENROLMENTS, entry.id)


def forget(redis: Redis, store: FileStore, images: Collection[str]) -> int:
    """No piece is found on these photos any more, but those already found keep their parents.

    Reads the whole journal, so it takes many at once. Gives the number of fingerprints deleted.
    """
    prefixes = set(map(_prefix, images))
    after, files = START, set()
    while prefixes and (entries := read(redis, after, _PAGE)[0]):
        after = entries[-1].id
        for entry in entries:
            if entry.image_prefix in prefixes:
                delete(redis, store, entry)
                files.add(entry.file)
    return len(files)


def _entry(id: bytes, fields: dict[bytes, bytes]) -> JournalEntry:
    names, version = fields[b"p"], int(fields.get(b"v", 1))
    return JournalEntry(id, names[:_NAME_BYTES].hex(), names[_NAME_BYTES:].hex(), version)


def _prefix(image: str) -> str:
    return image[: 2 * _IMAGE_BYTES]
