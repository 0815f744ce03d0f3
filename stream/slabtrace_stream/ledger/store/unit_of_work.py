"""The ledger's tables as one transaction sees them."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property, lru_cache

import msgspec
from msgspec import Struct

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.records import AnyEvent
from slabtrace.shades.camera import CameraCalibration
from slabtrace.storage import keys
from slabtrace.storage.codecs import StructCodec
from slabtrace.storage.connection import Redis, check_format, is_upgraded
from slabtrace.storage.dossiers import (
    CONTAINER_DOSSIER,
    DOSSIER,
    LOAD,
    LOCATION_DOSSIER,
    ORDER_DOSSIER,
    PAGE,
    ContainerDossier,
    ContainerState,
    Dossier,
    Identity,
    Load,
    LocationDossier,
    OrderDossier,
    Page,
)
from slabtrace.storage.facts import Fact, SortKey
from slabtrace_models.calibration.card import Card
from slabtrace_stream.ledger.store.indexes import Indexes
from slabtrace_stream.ledger.store.spellings import SpellingCache, Spellings
from slabtrace_stream.ledger.store.table import HashTable
from slabtrace_stream.ledger.store.transaction import Transaction


class Copy(Struct, array_like=True, frozen=True, omit_defaults=True):
    """One content sent under a message ID, and where it is filed: one of the last five is set."""

    digest: bytes
    time: datetime
    slab: str | None = None
    container: str | None = None
    retracts: bytes | None = None
    order: str | None = None
    location: str | None = None


class StoredRetraction(Struct, array_like=True):
    """A `retract` message, and the copy that it takes back, once that has come."""

    fact: Fact
    target: Copy | None = None


class MessageReceipt(Struct, array_like=True, omit_defaults=True):
    """What came under one station's message ID, and the retractions that name it.

    An ID that is used again and again has its earlier copies in `pages` further receipts.
    """

    copies: list[Copy] = []
    retractions: list[StoredRetraction] = []
    pages: int = 0


PLANT_FIELDS = ["format", "upgrade", "model", "catalogue", "spellings", "cameras"]
_RECEIPT = StructCodec(MessageReceipt, compressed=False)
_IDENTITIES = StructCodec(list[Identity], compressed=False)


class CardCache:
    """What a process keeps between transactions: model cards, which never change, and spellings."""

    def __init__(self, redis: Redis) -> None:
        self.spellings = SpellingCache()
        self._redis = redis
        self._known: dict[str, Card] = {}

    def __getitem__(self, version: str) -> Card:
        if version not in self._known:
            data = self._redis.hget(keys.MODEL_CARDS, version)
            self._known[version] = msgspec.json.decode(data, type=Card)
        return self._known[version]


class Worklist:
    """What a transaction has still to work out. Each dictionary of None is an ordered set.

    Attributes:
        slabs: Those whose facts or family changed.
        alerts: Those of which only the alerts changed.
        heirs: Those whose inheritance changed. Past a budget, they wait for a later transaction.
        replays: For each container, the earliest point at which its history changed.
        removals: The containers that lost a fact.
        large_orders: Those to check now, however many pieces they have.
    """

    def __init__(self) -> None:
        self.slabs: dict[str, None] = {}
        self.alerts: dict[str, None] = {}
        self.heirs: dict[str, None] = {}
        self.replays: dict[str, SortKey] = {}
        self.removals: set[str] = set()
        self.large_orders: set[str] = set()
        self.containers: dict[str, None] = {}
        self.loads: dict[str, None] = {}
        self.orders: dict[str, None] = {}


class UnitOfWork:
    """The tables, and what the steps of a transaction tell each other.

    Attributes:
        model: The live model's version.
        is_upgraded: The plant's records have this release's format.
        container_states: The present state of each container, until its history is edited.
        senders: For each slab, the stations whose messages about it are new.
        container_senders: The same for each container.
        carriers: For each slab, the stations whose new messages reached it through a container.
    """

    def __init__(self, transaction: Transaction, cards: CardCache) -> None:
        self.transaction = transaction
        self.cards = cards
        self.slabs: HashTable[str, Dossier] = HashTable(
            transaction, keys.DOSSIERS, DOSSIER, Dossier
        )
        self.containers: HashTable[str, ContainerDossier] = HashTable(
            transaction, keys.CONTAINERS, CONTAINER_DOSSIER, ContainerDossier
        )
        self.receipts: HashTable[bytes, MessageReceipt] = HashTable(
            transaction, keys.RECEIPTS, _RECEIPT, lambda _: MessageReceipt()
        )
        self.indexes = Indexes(transaction)
        self.todo = Worklist()
        self.container_states: dict[str, ContainerState] = {}
        self.senders: dict[str, set[str]] = defaultdict(set)
        self.container_senders: dict[str, set[str]] = defaultdict(set)
        self.carriers: dict[str, set[str]] = defaultdict(set)

        version, upgrade, model, catalogue, spellings, cameras = transaction.read(
            keys.PLANT, PLANT_FIELDS
        )
        check_format(version)
        if version is None:
            transaction.write("HSET", keys.PLANT, "format", b"%d" % keys.FORMAT_VERSION)
        self.is_upgraded = is_upgraded(version, upgrade)
        self.model = model.decode() if model else None
        self.cameras = cameras_of(cameras)
        taught = tuple(cards[self.model].varieties) if self.model else ()
        self.spellings = Spellings(
            transaction, catalogue_of(catalogue), taught, cards.spellings, spellings
        )

    # Most transactions need none of the other tables.

    @cached_property
    def pages(self) -> HashTable[str, Page]:
        return HashTable(self.transaction, keys.PAGES, PAGE, lambda _: Page())

    @cached_property
    def loads(self) -> HashTable[str, Load]:
        return HashTable(self.transaction, keys.LOADS, LOAD, Load)

    @cached_property
    def orders(self) -> HashTable[str, OrderDossier]:
        return HashTable(self.transaction, keys.ORDERS, ORDER_DOSSIER, OrderDossier)

    @cached_property
    def locations(self) -> HashTable[str, LocationDossier]:
        return HashTable(self.transaction, keys.LOCATIONS, LOCATION_DOSSIER, LocationDossier)

    @cached_property
    def similar_ids(self) -> HashTable[str, list[Identity]]:
        """By `similarity_key`."""
        return HashTable(self.transaction, keys.SIMILAR_IDS, _IDENTITIES, lambda _: [])

    @property
    def has_loads(self) -> bool:
        return "loads" in vars(self)

    def change_slab(self, id: str) -> Dossier:
        """Its dossier, for a change that bears on its record or its pieces'."""
        self.todo.slabs[id] = None
        return self.slabs.edit(id)

    def change_alerts(self, id: str) -> Dossier:
        """Its dossier, for a change that bears on its alerts alone."""
        self.todo.alerts[id] = None
        return self.slabs.edit(id)

    def change_order(self, id: str) -> OrderDossier:
        self.todo.orders[id] = None
        return self.orders.edit(id)

    def save(self) -> None:
        for table in list(vars(self).values()):
            if isinstance(table, HashTable):
                table.save()
        self.spellings.save()
        self.indexes.save()


@lru_cache(maxsize=2)
def catalogue_of(stored: bytes | None) -> Catalogue:
    return Catalogue(msgspec.json.decode(stored, type=list[Variety]) if stored else ())


@lru_cache(maxsize=2)
def cameras_of(stored: bytes | None) -> Mapping[str, CameraCalibration]:
    return msgspec.json.decode(stored or b"{}", type=dict[str, CameraCalibration])


def append_event(transaction: Transaction, event: AnyEvent) -> None:
    """Adds an event to the stream. The kind and slab stand beside the JSON for simple readers."""
    transaction.write(
        *("XADD", keys.EVENTS, "*", "type", str(event.__struct_config__.tag)),
        *("slab", getattr(event, "slab", None) or "", "data", msgspec.json.encode(event)),
    )
