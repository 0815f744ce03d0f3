"""All that the ledger holds on one slab or container, and how that is packed for Redis."""

import threading
from typing import Generic, TypeVar

import msgspec
import zstandard
from msgspec import Struct

from slabtrace.messages import Decide
from slabtrace.records import Container, Lab, OrderRecord, Record
from slabtrace.storage.facts import Fact, unretracted
from slabtrace.storage.zstd_dictionary import DOSSIER_DICTIONARY
from slabtrace.verdicts import Score

T = TypeVar("T")


class Dossier(Struct, omit_defaults=True):
    """The facts about one block, slab or piece, in order, and the record that follows from them.

    Attributes:
        carried: For each container that it was packed in, what happened to that container then.
        children: The pieces whose parent it is; True for one that is itself under a new ID.
        placed: The pieces whose grain was found on it, whether or not it counts as their parent.
        left_with: Of a shipped piece, the scores that its ancestors' measurements had when it left.
    """

    id: str
    facts: list[Fact] = []
    carried: dict[str, list[Fact]] = {}
    children: dict[str, bool] = {}
    placed: list[str] = []
    left_with: dict[bytes, Score | None] = {}
    record: Record | None = None

    @property
    def is_decided(self) -> bool:
        """Whether a person's decision on this very stone stands."""
        return any(isinstance(fact.message, Decide) for fact in unretracted(self.facts))

    def history(self) -> list[Fact]:
        """Its own facts and its containers', with their retractions, in order."""
        carried = [fact for facts in self.carried.values() for fact in facts if not fact.missed]
        return with_retractions([*self.facts, *carried])


class ContainerMember(Struct, array_like=True, frozen=True):
    """What a container needs to know of a piece in it."""

    variety: str | None
    shade: Lab | None
    finish: str | None


class ContainerDossier(Struct, omit_defaults=True):
    id: str
    facts: list[Fact] = []
    members: dict[str, ContainerMember] = {}
    record: Container | None = None


class OrderDossier(Struct, omit_defaults=True):
    """`facts` has its `order` messages."""

    id: str
    facts: list[Fact] = []
    record: OrderRecord | None = None


class LocationDossier(Struct, omit_defaults=True):
    """`facts` has its `count` messages. `id` is the `name_key` of the location."""

    id: str
    facts: list[Fact] = []


def with_retractions(facts: list[Fact]) -> list[Fact]:
    found = list(facts)
    for fact in found:
        found.extend(fact.retractions)
    return sorted(found, key=Fact.order)


class _Zstd(threading.local):
    def __init__(self) -> None:
        dictionary = zstandard.ZstdCompressionDict(
            DOSSIER_DICTIONARY, zstandard.DICT_TYPE_RAWCONTENT
        )
        self.compress = zstandard.ZstdCompressor(level=1, dict_data=dictionary).compress
        self.decompress = zstandard.ZstdDecompressor(dict_data=dictionary).decompress


_zstd = _Zstd()


class StructCodec(Generic[T]):
    """A struct as MessagePack, under Zstandard where it is large enough to gain."""

    def __init__(self, type_: type[T], *, compressed: bool = True) -> None:
        self._decode = msgspec.msgpack.Decoder(type_).decode
        self._compressed = compressed

    def pack(self, value: T) -> bytes:
        data = msgspec.msgpack.encode(value)
        return _zstd.compress(data) if self._compressed else data

    def unpack(self, data: bytes) -> T:
        return self._decode(_zstd.decompress(data) if self._compressed else data)


DOSSIER = StructCodec(Dossier)
CONTAINER_DOSSIER = StructCodec(ContainerDossier)
ORDER_DOSSIER = StructCodec(OrderDossier)
LOCATION_DOSSIER = StructCodec(LocationDossier)
