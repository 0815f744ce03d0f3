"""The searches that are due. They wait in Redis, so that any worker finishes what another began.

A chore gets a new ticket each time that it is raised, and is closed only by a worker that took
that ticket before it looked at the plant. So a slow worker never overwrites a fresher result.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple

import msgspec

from slabtrace.connection import Redis
from slabtrace.facts import Fact
from slabtrace.messages import Cut, Retract
from slabtrace_stream.fingerprints.journal import JOURNAL
from slabtrace_stream.ledger.filing import receipt_name
from slabtrace_stream.ledger.transaction import Transaction

CHORES = "slabtrace:print-chores"
_LEASE = b"slabtrace:print-lease:"
_LEASE_S = 20


class Chore(NamedTuple):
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


def raise_all(redis: Redis, chores: Iterable[Chore]) -> None:
    ticket = secrets.token_bytes(8)
    if tickets := {chore.field: ticket for chore in chores}:
        redis.hset(CHORES, mapping=tickets)


def note_cuts_and_retractions(redis: Redis, facts: Sequence[Fact]) -> None:
    """For facts that are recorded already. Where no photo is enrolled they change no place."""
    notable = [fact for fact in facts if isinstance(fact.message, Cut | Retract)]
    if notable and redis.exists(JOURNAL):
        receipts = (receipt_name(fact.station, fact.message.id) for fact in notable)
        raise_all(redis, (Chore("message", receipt.hex()) for receipt in receipts))


def some(redis: Redis, count: int) -> list[Chore]:
    """At random, so that workers seldom take the same."""
    return [msgspec.json.decode(field, type=Chore) for field in redis.hrandfield(CHORES, count)]


@contextmanager
def taking(redis: Redis, chore: Chore) -> Iterator[bytes | None]:
    """Gives the chore's ticket, or None if it is done or in another worker's hands.

    That only spares work: after a crash, or in a long search, another takes it all the same.
    """
    ticket = redis.hget(CHORES, chore.field)
    lease = ticket and _LEASE + ticket + chore.field
    if not (lease and redis.set(lease, "", nx=True, ex=_LEASE_S)):
        yield None
        return
    try:
        yield ticket
    finally:
        redis.delete(lease)


def holds(chore: Chore, ticket: bytes, transaction: Transaction) -> bool:
    """Whether the ticket is still the chore's. The transaction commits only if it stays so."""
    return transaction.read(CHORES, [chore.field])[0] == ticket


def close(chore: Chore, ticket: bytes, transaction: Transaction) -> None:
    if holds(chore, ticket, transaction):
        transaction.write("HDEL", CHORES, chore.field)
