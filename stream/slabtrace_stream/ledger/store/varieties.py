"""One spelling for each variety, however it was typed."""

from datetime import datetime
from functools import lru_cache

from msgspec import Struct

from slabtrace.config.catalogue import Catalogue
from slabtrace.names import name_key
from slabtrace.storage import keys
from slabtrace.storage.dossiers import StructCodec
from slabtrace_stream.ledger.store.table import Table
from slabtrace_stream.ledger.store.transaction import Transaction


class _Spelling(Struct, array_like=True):
    earliest: tuple[datetime, str] | None = None


_SPELLING = StructCodec(_Spelling, compressed=False)


class Varieties:
    """The catalogue's spelling comes first, then the live model's, then the earliest label's."""

    def __init__(
        self, transaction: Transaction, catalogue: Catalogue, taught: tuple[str, ...]
    ) -> None:
        self._transaction = transaction
        self._catalogue = catalogue
        self._taught = _by_key(taught)
        self._spellings: Table[str, _Spelling] = Table(
            transaction, keys.SPELLINGS, _SPELLING, lambda _: _Spelling()
        )
        self._respelt = False

    def note(self, name: str, time: datetime) -> None:
        """Takes in a label's spelling. Call it for all new labels before asking for a name."""
        key = name_key(name)
        earliest = self._spellings[key].earliest
        if earliest is None or (time, name) < earliest:
            self._spellings.edit(key).earliest = time, name
            self._respelt |= earliest is not None and earliest[1] != name

    def name(self, typed: str) -> str:
        if variety := self._catalogue.by_name(typed):
            return variety.name
        key = name_key(typed)
        if key in self._taught:
            return self._taught[key]
        earliest = self._spellings[key].earliest
        return earliest[1] if earliest else typed

    def by_code(self, colour_code: str) -> str | None:
        variety = self._catalogue.by_code(colour_code)
        return variety.name if variety else None

    def save(self) -> None:
        self._spellings.save()
        if self._respelt:
            mark_stale(self._transaction, keys.ALL)


def mark_stale(transaction: Transaction, index: str) -> None:
    """Queues every record of an index to be worked out again."""
    transaction.write("ZUNIONSTORE", keys.STALE, 2, keys.STALE, index)


@lru_cache(maxsize=2)
def _by_key(names: tuple[str, ...]) -> dict[str, str]:
    return {name_key(name): name for name in names}
