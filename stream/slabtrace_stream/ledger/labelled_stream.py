"""Keeps the labelled stream, and the index that training draws from, in step with the labels."""

from collections import Counter

import msgspec

from slabtrace.storage import keys
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Photo, Reading
from slabtrace.storage.label_index import class_key, class_name, labelled_of, measurements_of
from slabtrace_stream.ledger.rules.inheritance import StoneState
from slabtrace_stream.ledger.store.transaction import Transaction
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork


def update_labelled(
    unit: UnitOfWork, dossier: Dossier, stone: StoneState, *, only_archived: bool = False
) -> None:
    """Adds an entry for each of a slab's own measurements whose label is new, changed or gone.

    Nothing is taught by a poor photo, an archived reading, a misspelt variety, or a later stone
    under the same ID.
    """
    declared = stone.declaration
    teaches = declared and declared.teaches and not unit.spellings.misspelt(declared.variety)
    label = declared.variety if declared and teaches else None
    facts, others = stone.life.facts, dossier.facts[len(stone.life.facts) :]
    if only_archived:
        facts, others = [], []
    if dossier.archive:
        others += dossier.archive.unpaged
    changed = []
    finishes: dict[bytes, str | None] = {}
    for at, fact in enumerate(facts + others if others else facts):
        is_void = at >= len(facts) or fact.advice or (fact.retractions and fact.retracted)
        variety = None if is_void else label
        if variety != fact.taught and isinstance(fact.message, (Reading, Photo)):
            entry = labelled_of(fact, fact.message, stone.block, variety)
            if stone.finish and not entry.finish:
                finishes = finishes or _finishes(dossier)
                entry.finish = finishes.get(fact.digest)
            entry.corrects, fact.taught = fact.taught, variety
            unit.transaction.write(
                *("XADD", keys.LABELLED, "*", "slab", entry.slab, "variety", variety or ""),
                *("kind", entry.kind, "data", msgspec.json.encode(entry)),
            )
            changed += [(entry.kind, name) for name in (entry.corrects, variety) if name]
    for (kind, variety), count in Counter(changed).items():
        unit.transaction.write("HINCRBY", keys.LABEL_CHANGES, class_name(kind, variety), count)
        index_class(unit.transaction, dossier, kind, variety)


def _finishes(dossier: Dossier) -> dict[bytes, str | None]:
    return {f.digest: getattr(f.message, "finish", None) for f in measurements_of(dossier)}


def index_class(transaction: Transaction, dossier: Dossier, kind: str, variety: str) -> None:
    key = class_key(class_name(kind, variety))
    taught = (f for f in dossier.facts if f.taught == variety and f.message.kind == kind)
    if first := next(taught, None):
        transaction.write("ZADD", key, int(first.time.timestamp()), dossier.id)
    else:
        transaction.write("ZREM", key, dossier.id)
