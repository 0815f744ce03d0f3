"""The ledger's tables as one transaction sees them."""

from functools import lru_cache

import msgspec
from msgspec import Struct

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.records import AnyEvent
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis, check_format
from slabtrace.storage.dossiers import (
    CONTAINER_DOSSIER,
    DOSSIER,
    ContainerDossier,
    Dossier,
    StructCodec,
)
from slabtrace.storage.facts import Fact
from slabtrace.verdicts import Score
from slabtrace_models.calibration.card import Card
from slabtrace_stream.ledger.store.indexes import Indexes
from slabtrace_stream.ledger.store.table import Table
from slabtrace_stream.ledger.store.transaction import Transaction
from slabtrace_stream.ledger.store.varieties import Varieties


class Copy(Struct, array_like=True, omit_defaults=True):
    """One content sent under a message ID, and what it is about: just one of the three is set."""

    digest: bytes
    slab: str | None = None
    container: str | None = None
    retracts: bytes | None = None


class Receipt(Struct, array_like=True, omit_defaults=True):
    """What came under one station's message ID, and the retractions that name it."""

    copies: list[Copy] = []
    retractions: list[Fact] = []


_RECEIPT = StructCodec(Receipt, compressed=False)


class CardCache:
    """Model cards by version. A version's card never changes, so each is read once."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._known: dict[str, Card] = {}

    def __getitem__(self, version: str) -> Card:
        if version not in self._known:
            data = self._redis.hget(keys.MODEL_CARDS, version)
            self._known[version] = msgspec.json.decode(data, type=Card)
        return self._known[version]


class UnitOfWork:
    """The tables, and what the steps of a transaction tell each other.

    Attributes:
        model: The live model's version.
        replaced: The former score of each measurement that this transaction scored again.
        senders: For each slab, the stations whose messages about it are new.
    """

    def __init__(self, transaction: Transaction, cards: CardCache) -> None:
        self.transaction = transaction
        self.cards = cards
        self.slabs: Table[str, Dossier] = Table(transaction, keys.DOSSIERS, DOSSIER, Dossier)
        self.containers: Table[str, ContainerDossier] = Table(
            transaction, keys.CONTAINERS, CONTAINER_DOSSIER, ContainerDossier
        )
        self.receipts: Table[bytes, Receipt] = Table(
            transaction, keys.RECEIPTS, _RECEIPT, lambda _: Receipt()
        )
        self.indexes = Indexes(transaction)
        self.replaced: dict[bytes, Score | None] = {}
        self.senders: dict[str, set[str]] = {}

        version, model, catalogue = transaction.read(keys.PLANT, ["format", "model", "catalogue"])
        check_format(version)
        if version is None:
            transaction.write("HSET", keys.PLANT, "format", b"%d" % keys.FORMAT_VERSION)
        self.model = model.decode() if model else None
        taught = cards[self.model].varieties if self.model else ()
        self.varieties = Varieties(transaction, catalogue_of(catalogue), tuple(taught))

    def save(self) -> None:
        for table in (self.slabs, self.containers, self.receipts):
            table.save()
        self.varieties.save()
        self.indexes.save()


@lru_cache(maxsize=2)
def catalogue_of(stored: bytes | None) -> Catalogue:
    return Catalogue(msgspec.json.decode(stored, type=list[Variety]) if stored else ())


def append_event(transaction: Transaction, event: AnyEvent) -> None:
    """Adds an event to the stream. The kind and slab stand beside the JSON for simple readers."""
    transaction.write(
        *("XADD", keys.EVENTS, "*", "type", str(event.__struct_config__.tag)),
        *("slab", getattr(event, "slab", None) or "", "data", msgspec.json.encode(event)),
    )
