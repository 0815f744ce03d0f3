"""One spelling for each variety and location, however it was typed."""

import secrets
from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.names import name_key, variety_key
from slabtrace.storage import keys
from slabtrace.storage.codecs import StructCodec
from slabtrace_stream.ledger.store.queues import mark_all_stale
from slabtrace_stream.ledger.store.table import HashTable
from slabtrace_stream.ledger.store.transaction import Transaction


class _Spelling(Struct, array_like=True, frozen=True):
    """`confirmed` says that a person called it a new variety."""

    earliest: tuple[datetime, str] | None = None
    confirmed: bool = False


_SPELLING = StructCodec(_Spelling, compressed=False)
_MOST_CACHED = 10_000


class SpellingCache:
    """The spellings that a process has read. They hold while the plant's `version` of them does."""

    def __init__(self) -> None:
        self._version: bytes | None = None
        self._known: dict[str, _Spelling] = {}

    def at(self, version: bytes | None) -> dict[str, _Spelling]:
        if version is None or version != self._version or len(self._known) > _MOST_CACHED:
            self._version, self._known = version, {}
        return self._known


class Spellings:
    """The catalogue's spelling comes first, then the live model's, then the earliest message's."""

    def __init__(
        self,
        transaction: Transaction,
        catalogue: Catalogue,
        taught: tuple[str, ...],
        cache: SpellingCache,
        version: bytes | None,
    ) -> None:
        self.catalogue = catalogue
        self._transaction = transaction
        self._taught = _by_key(taught)
        self._cached = cache.at(version)
        self._table: HashTable[str, _Spelling] = HashTable(
            transaction, keys.SPELLINGS, _SPELLING, lambda _: _Spelling()
        )
        self._noted: dict[str, _Spelling] = {}
        self._has_version = version is not None
        self._records_change = False

    def note_variety(self, name: str, time: datetime, *, confirmed: bool) -> None:
        """Call it for all new labels before asking for a name."""
        self._note(variety_key(name), _Spelling((time, name), confirmed))

    def note_location(self, name: str, time: datetime) -> None:
        self._note(_location_key(name), _Spelling((time, name)))

    def variety(self, typed: str) -> str:
        if variety := self.catalogue.by_name(typed):
            return variety.name
        key = variety_key(typed)
        return self._taught.get(key) or self._name(key, typed)

    def location(self, typed: str | None) -> str | None:
        return typed and self._name(_location_key(typed), typed)

    def by_code(self, colour_code: str) -> str | None:
        variety = self.catalogue.by_code(colour_code)
        return variety.name if variety else None

    def is_unknown(self, variety: str) -> bool:
        """Whether the plant has a catalogue, and neither it, the model nor a person knows this."""
        if not self.catalogue.varieties or self.catalogue.by_name(variety):
            return False
        key = variety_key(variety)
        return key not in self._taught and not self._get(key).confirmed

    def misspelt(self, variety: str) -> Variety | None:
        """The variety that an unknown name probably stands for."""
        return self.catalogue.nearest(variety) if self.is_unknown(variety) else None

    def save(self) -> None:
        for key, spelling in self._noted.items():
            self._table.put(key, spelling)
        self._table.save()
        if self._records_change or not self._has_version:
            self._transaction.write("HSET", keys.PLANT, "spellings", secrets.token_hex(8))
        if self._records_change:
            mark_all_stale(self._transaction)

    def _name(self, key: str, typed: str) -> str:
        earliest = self._get(key).earliest
        return earliest[1] if earliest else typed

    def _get(self, key: str) -> _Spelling:
        if known := self._noted.get(key) or self._cached.get(key):
            return known
        spelling = self._table[key]
        if spelling.earliest:
            self._cached[key] = spelling
        return spelling

    def _note(self, key: str, new: _Spelling) -> None:
        if _merged(old := self._get(key), new) == old:
            return
        # A cached time may be later than the stored one, so that is read before it is replaced.
        stored = self._table[key]
        self._noted[key] = merged = _merged(self._noted.get(key, stored), new)
        if stored.earliest and merged.earliest:
            respelt = stored.earliest[1] != merged.earliest[1]
            self._records_change |= respelt or stored.confirmed != merged.confirmed


def _merged(one: _Spelling, other: _Spelling) -> _Spelling:
    earliest = min(filter(None, (one.earliest, other.earliest)))
    return _Spelling(earliest, one.confirmed or other.confirmed)


def _location_key(name: str) -> str:
    """No variety's key holds a control character."""
    return f"\x1f{name_key(name)}"


@lru_cache(maxsize=2)
def _by_key(names: tuple[str, ...]) -> dict[str, str]:
    return {variety_key(name): name for name in names}
