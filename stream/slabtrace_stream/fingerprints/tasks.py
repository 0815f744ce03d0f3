"""The searches that are due. They wait in Redis, so that any worker finishes what another began.

A task gets a new fencing token each time that it is raised, and is closed only by a worker that
read that token before it looked at the plant. So a slow worker never overwrites a fresher result.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec

from slabtrace.messages import Cut, Retract
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Fact
from slabtrace_stream.ledger.receipts import receipt_name
from slabtrace_stream.ledger.store.transaction import Transaction

_LEASE_S = 20


class SearchTask(NamedTuple):
    """One of three:

    - `piece`: search for the unlabelled frame `subject` of `slab`.
    - `photo`: find the pieces on the photo `subject`, whose places it may change.
    - `message`: find the photos on which the cut or retraction with the receipt `subject` bears.
    """

    kind: Literal["piece", "photo", "message"]
    subject: str
    slab: str = ""

    @property
    def field(self) -> bytes:
        return msgspec.json.encode(self)


def enqueue(redis: Redis, tasks: Iterable[SearchTask]) -> None:
    fencing_token = secrets.token_bytes(8)
    if fields := {task.field: fencing_token for task in tasks}:
        redis.hset(keys.SEARCH_TASKS, mapping=fields)


def note_cuts_and_retractions(redis: Redis, facts: Sequence[Fact]) -> None:
    """For facts that are recorded already. Where no photo is enrolled they change no place."""
    notable = [fact for fact in facts if isinstance(fact.message, Cut | Retract)]
    if notable and redis.exists(keys.ENROLMENTS):
        receipts = (receipt_name(fact.station, fact.message.id) for fact in notable)
        enqueue(redis, (SearchTask("message", receipt.hex()) for receipt in receipts))


def sample(redis: Redis, count: int) -> list[SearchTask]:
    """At random, so that workers seldom take the same."""
    return [
        msgspec.json.decode(field, type=SearchTask)
        for field in redis.hrandfield(keys.SEARCH_TASKS, count)
    ]


@contextmanager
def leased(redis: Redis, task: SearchTask) -> Iterator[bytes | None]:
    """Gives the task's token, or None if it is done or in another worker's hands.

    That only saves work: after a crash, or in a long search, another takes it all the same.
    """
    fencing_token = redis.hget(keys.SEARCH_TASKS, task.field)
    lease = fencing_token and keys.SEARCH_LEASE + fencing_token + task.field
    if not (lease and redis.set(lease, "", nx=True, ex=_LEASE_S)):
        yield None
        return
    try:
        yield fencing_token
    finally:
        redis.delete(lease)


def holds(task: SearchTask, fencing_token: bytes, transaction: Transaction) -> bool:
    """Whether the token is still the task's. The transaction commits only if it stays so."""
    return transaction.read(keys.SEARCH_TASKS, [task.field])[0] == fencing_token


def close(task: SearchTask, fencing_token: bytes, transaction: Transaction) -> None:
    if holds(task, fencing_token, transaction):
        transaction.write("HDEL", keys.SEARCH_TASKS, task.field)
