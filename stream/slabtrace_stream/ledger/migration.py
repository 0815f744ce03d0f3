"""Upgrades a plant's records from format 1, by replaying its facts under the present rules.

Each step is one transaction that also records how far the migration has got. So a process may be
killed at any point, and several may work at once.
"""

import logging
from collections.abc import Callable, Iterator
from math import inf

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from slabtrace.messages import Cut
from slabtrace.names import normalise_id
from slabtrace.records import Record
from slabtrace.storage import keys
from slabtrace.storage.codecs import StructCodec
from slabtrace.storage.connection import Redis, check_format, is_upgraded
from slabtrace.storage.facts import Fact
from slabtrace.storage.label_index import class_key, class_name
from slabtrace_stream.ledger.filing import file_facts
from slabtrace_stream.ledger.judgement import VERDICT_FIELDS
from slabtrace_stream.ledger.labelled_stream import index_class
from slabtrace_stream.ledger.propagation import Propagation
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from slabtrace_stream.ledger.store.unit_of_work import CardCache, UnitOfWork

_STEP = 500
_log = logging.getLogger(__name__)


class _OldDossier(Struct):
    facts: list[Fact] = []
    record: Record | None = None


class _OldContainer(Struct):
    facts: list[Fact] = []


class _OldReceipt(Struct, array_like=True):
    copies: list[msgspec.Raw] = []
    retractions: list[Fact] = []


class _Progress(Struct, array_like=True):
    """`steps` makes each step's value differ, so that no two workers commit the same one."""

    stage: int = 0
    cursor: int = 0
    steps: int = 0


_OLD_DOSSIER, _OLD_CONTAINER = StructCodec(_OldDossier), StructCodec(_OldContainer)
_OLD_RECEIPT = StructCodec(_OldReceipt, compressed=False)
_FACT = StructCodec(Fact)
_RECORD: StructCodec[Record | None] = StructCodec(Record | None)  # type: ignore[arg-type]


def migrate(redis: Redis) -> None:
    """Returns once the plant's records have this release's format."""
    for _ in migration_steps(redis):
        pass


def migration_steps(redis: Redis) -> Iterator[None]:
    cards = CardCache(redis)
    announced = False
    while not is_upgraded(*(marks := redis.hmget(keys.PLANT, ["format", "upgrade"]))):
        if not announced:
            _log.warning("Upgrading the plant's records. Messages wait until that is done")
            announced = True
        transact(redis, lambda transaction: _step(transaction, cards))
        yield
    check_format(marks[0])


def _step(transaction: Transaction, cards: CardCache) -> None:
    version, stored = transaction.read(keys.PLANT, ["format", "upgrade"])
    if is_upgraded(version, stored):
        return
    at = msgspec.json.decode(stored, type=_Progress) if stored else _Progress()
    if stored is None:
        # From here on the earlier release refuses the plant.
        transaction.write("HSET", keys.PLANT, "format", b"%d" % keys.FORMAT_VERSION)
        transaction.write("UNLINK", keys.SPELLINGS)
    elif (cursor := _STAGES[at.stage](UnitOfWork(transaction, cards), at.cursor)) is None:
        at.stage, at.cursor = at.stage + 1, 0
    else:
        at.cursor = cursor
    if at.stage == len(_STAGES):
        transaction.write("HDEL", keys.PLANT, "upgrade")
    else:
        at.steps += 1
        transaction.write("HSET", keys.PLANT, "upgrade", msgspec.json.encode(at))


def _drop_indexes(unit: UnitOfWork, cursor: int) -> int | None:
    """The order in which the stages were first seen is worth keeping."""
    cursor, found = unit.transaction.redis.scan(cursor, keys.index("*"), 10 * _STEP)
    for key in found:
        if key.decode() != keys.STAGES:
            unit.transaction.write("UNLINK", key)
    return cursor or None


def _drain(
    key: str, take: Callable[[UnitOfWork, dict[bytes, bytes]], None]
) -> Callable[[UnitOfWork, int], int | None]:
    """A stage that empties a hash."""

    def stage(unit: UnitOfWork, cursor: int) -> int | None:
        cursor, found = unit.transaction.redis.hscan(key, cursor, count=_STEP)
        take(unit, found)
        for field in found:
            unit.transaction.write("HDEL", key, field)
        return cursor or None

    return stage


def _collect_slabs(unit: UnitOfWork, found: dict[bytes, bytes]) -> None:
    """Decoding a message normalises its IDs, which merges those that are now one."""
    transaction = unit.transaction
    for field, data in found.items():
        old_id, dossier = field.decode(), _OLD_DOSSIER.unpack(data)
        id_ = normalise_id(old_id) or old_id
        transaction.write("DEL", keys.slab(old_id))
        left = dossier.record if dossier.record and dossier.record.state == "shipped" else None
        transaction.write("HSET", keys.MIGRATION_RECORDS, old_id, _RECORD.pack(left))
        for fact in dossier.facts:
            if fact.taught and id_ != old_id:
                name = class_name(fact.message.kind, fact.taught)
                transaction.write("ZREM", class_key(name), old_id)
            if not isinstance(fact.message, Cut):
                _enqueue(transaction, fact)
            elif fact.message.slab == id_:
                # A piece's share of a cut may now look like the cut, which must come first.
                _enqueue(transaction, fact, delay_s=0.001 * (fact.message.pieces == [id_]))


def _collect_containers(unit: UnitOfWork, found: dict[bytes, bytes]) -> None:
    for data in found.values():
        for fact in _OLD_CONTAINER.unpack(data).facts:
            _enqueue(unit.transaction, fact)


def _collect_retractions(unit: UnitOfWork, found: dict[bytes, bytes]) -> None:
    for data in found.values():
        for fact in _OLD_RECEIPT.unpack(data).retractions:
            _enqueue(unit.transaction, fact)


def _enqueue(transaction: Transaction, fact: Fact, delay_s: float = 0) -> None:
    fact.reused, fact.retractions = False, ()
    if place := fact.place:
        fact.place = replace(place, slab=normalise_id(place.slab) or place.slab)
    score = fact.time.timestamp() + delay_s
    transaction.write("ZADD", keys.MIGRATION_FACTS, score, _FACT.pack(fact))


def _replay(unit: UnitOfWork, cursor: int) -> int | None:
    """In the order of time, in which a fact costs what it did on the line."""
    packed = unit.transaction.redis.zrange(keys.MIGRATION_FACTS, 0, _STEP - 1)
    if not packed:
        return None
    file_facts(unit, [_FACT.unpack(data) for data in packed])
    propagation = _quietly(unit)
    propagation.publisher.teaches = False
    propagation.run()
    unit.transaction.write("ZREMRANGEBYRANK", keys.MIGRATION_FACTS, 0, len(packed) - 1)
    return cursor


def _finish(unit: UnitOfWork, found: dict[bytes, bytes]) -> None:
    """Corrects the labelled stream, and gives shipped stone the verdict that it left with."""
    left = {field.decode(): _RECORD.unpack(data) for field, data in found.items()}
    ids = {old_id: normalise_id(old_id) or old_id for old_id in left}
    unit.slabs.load(ids.values())
    propagation = _quietly(unit)
    for id_ in ids.values():
        unit.change_slab(id_)
    propagation.settle()
    for old_id, old in left.items():
        dossier = unit.slabs[ids[old_id]]
        if old and dossier.record and _has_same_inputs(old, dossier.record):
            verdict = {name: getattr(old, name) for name in (*VERDICT_FIELDS, "alerts")}
            unit.change_slab(dossier.id).record = replace(dossier.record, **verdict)
    propagation.run()
    for old_id, id_ in ids.items():
        dossier = unit.slabs[id_]
        if old_id != id_:
            for kind, variety in {(f.message.kind, f.taught) for f in dossier.facts if f.taught}:
                index_class(unit.transaction, dossier, kind, variety)


def _has_same_inputs(old: Record, new: Record) -> bool:
    labels = [r.variety if r.source in ("declared", "inherited") else None for r in (old, new)]
    counts = [(r.state, r.readings, r.frames) for r in (old, new)]
    return labels[0] == labels[1] and counts[0] == counts[1]


def _quietly(unit: UnitOfWork) -> Propagation:
    propagation = Propagation(unit, inf)
    propagation.publisher.announces = False
    return propagation


_STAGES: list[Callable[[UnitOfWork, int], int | None]] = [
    _drop_indexes,
    _drain(keys.DOSSIERS, _collect_slabs),
    _drain(keys.CONTAINERS, _collect_containers),
    _drain(keys.RECEIPTS, _collect_retractions),
    _replay,
    _drain(keys.MIGRATION_RECORDS, _finish),
]
