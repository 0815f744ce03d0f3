"""The sorted sets that find records without a scan. They change with the records, atomically."""

from slabtrace import keys
from slabtrace.records import Container, Record
from slabtrace_stream.ledger.transaction import Transaction

# The score of a member in a sorted set.
Entries = dict[tuple[str, str], float]


def _slab_entries(record: Record) -> Entries:
    entries: Entries = {(keys.ALL, record.id): 0}
    if record.state == "in_stock":
        entries[keys.IN_STOCK, record.id] = 0
    return entries


def _container_entries(record: Container) -> Entries:
    return {(keys.index("containers"), record.id): 0}


def index_slab(transaction: Transaction, old: Record | None, new: Record) -> None:
    _update(transaction, _slab_entries(old) if old else {}, _slab_entries(new))


def index_container(transaction: Transaction, old: Container | None, new: Container) -> None:
    _update(transaction, _container_entries(old) if old else {}, _container_entries(new))


def _update(transaction: Transaction, old: Entries, new: Entries) -> None:
    for key, member in old.keys() - new.keys():
        transaction.write("ZREM", key, member)
    for (key, member), score in new.items():
        if old.get((key, member)) != score:
            transaction.write("ZADD", key, score, member)
