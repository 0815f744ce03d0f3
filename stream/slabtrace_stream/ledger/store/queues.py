"""The queues of records that wait to be worked out again, a few at a time."""

from collections.abc import Iterable

from slabtrace.storage import keys
from slabtrace_stream.ledger.store.transaction import ARGUMENTS_A_COMMAND, Transaction


def enqueue(transaction: Transaction, queue: str, ids: Iterable[str]) -> None:
    """A queue is taken in the order of its IDs, which tends to keep siblings together."""
    members = list(ids)
    for start in range(0, len(members), ARGUMENTS_A_COMMAND):
        some = members[start : start + ARGUMENTS_A_COMMAND]
        transaction.write("ZADD", queue, *(part for id_ in some for part in (0, id_)))


def mark_stale(transaction: Transaction, index: str, queue: str = keys.STALE) -> None:
    """Queues every record of an index."""
    transaction.write("ZUNIONSTORE", queue, 2, queue, index, "WEIGHTS", 0, 0)


def mark_all_stale(transaction: Transaction) -> None:
    mark_stale(transaction, keys.ALL)
    mark_stale(transaction, keys.CONTAINER_IDS, keys.PENDING_CONTAINERS)
    mark_stale(transaction, keys.ORDER_IDS, keys.PENDING_ORDERS)
