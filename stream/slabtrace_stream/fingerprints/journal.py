"""Which photos are enrolled. The file store has their prints, and a Redis stream names those.

Each worker builds its own index by reading the stream on from where it last stopped.
"""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from msgspec import Struct

from slabtrace.errors import NewerFormat
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore

FORMAT_VERSION = 1

_NAME_BYTES = 32
_IMAGE_BYTES = 10
_PAGE = 10_000


class Enrolment(Struct, kw_only=True):
    """One stone's photo, as the file store keeps it.

    Attributes:
        as_piece: For an unlabelled frame, the print by which later photos find it.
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


def keep(store: FileStore, enrolment: Enrolment) -> str:
    return store.put(msgspec.msgpack.encode(enrolment))


def fetch(store: FileStore, file: str) -> Enrolment:
    data = store.get(file)
    if (found := msgspec.msgpack.decode(data, type=_Versioned).format) > FORMAT_VERSION:
        raise NewerFormat(f"a fingerprint has format {found}, which needs a newer Slabtrace")
    return msgspec.msgpack.decode(data, type=Enrolment)


def append(redis: Redis, file: str, image: str) -> None:
    redis.xadd(keys.ENROLMENTS, {"p": bytes.fromhex(file + _prefix(image))})


def holds(redis: Redis, id: bytes) -> bool:
    return bool(redis.xrange(keys.ENROLMENTS, id, id))


def read(redis: Redis, after: bytes, count: int) -> tuple[list[JournalEntry], int]:
    """The next entries, and how many the whole journal has."""
    with redis.pipeline() as pipe:
        found, length = (
            pipe.xrange(keys.ENROLMENTS, b"(" + after, "+", count).xlen(keys.ENROLMENTS).execute()
        )
    packed = ((id_, fields[b"p"]) for id_, fields in found)
    return [
        JournalEntry(id_, p[:_NAME_BYTES].hex(), p[_NAME_BYTES:].hex()) for id_, p in packed
    ], length


def forget(redis: Redis, store: FileStore, images: Collection[str]) -> int:
    """No piece is found on these photos any more, but those already found keep their parents.

    Reads the whole journal, so it takes many at once. Gives the number of prints deleted.
    """
    prefixes = set(map(_prefix, images))
    after, files = b"0-0", set()
    while prefixes and (entries := read(redis, after, _PAGE)[0]):
        after = entries[-1].id
        for entry in entries:
            if entry.image_prefix in prefixes:
                # In this order, a crash leaves no file that nothing names.
                store.delete(entry.file)
                redis.xdel(keys.ENROLMENTS, entry.id)
                files.add(entry.file)
    return len(files)


def _prefix(image: str) -> str:
    return image[: 2 * _IMAGE_BYTES]
