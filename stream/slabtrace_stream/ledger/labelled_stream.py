"""Keeps the labelled stream, and the shelves that training draws from, in step with the labels."""

from collections import Counter

import msgspec

from slabtrace.storage import keys
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Photo, Reading
from slabtrace.storage.label_index import class_key, class_name, labelled_of, measurements_of
from slabtrace_stream.ledger.rules.inheritance import InheritedState
from slabtrace_stream.ledger.store.transaction import Transaction


def update_labelled(transaction: Transaction, dossier: Dossier, inherited: InheritedState) -> None:
    """Adds an entry for each of a slab's own measurements whose label is new, changed or gone."""
    declared = inherited.declaration
    label = declared.variety if declared and declared.teaches else None
    changed = []
    finishes: dict[bytes, str | None] = {}
    for fact in dossier.facts:
        variety = None if fact.retractions and fact.retracted else label
        if variety != fact.taught and isinstance(fact.message, Reading | Photo):
            entry = labelled_of(fact, fact.message, inherited.block, variety)
            if inherited.finish and not entry.finish:
                finishes = finishes or _finishes(dossier)
                entry.finish = finishes.get(fact.digest)
            entry.corrects, fact.taught = fact.taught, variety
            transaction.write(
                *("XADD", keys.LABELLED, "*", "slab", entry.slab, "variety", variety or ""),
                *("kind", entry.kind, "data", msgspec.json.encode(entry)),
            )
            changed += [(entry.kind, name) for name in (entry.corrects, variety) if name]
    if changed:
        _reshelve(transaction, dossier, Counter(changed))


def _finishes(dossier: Dossier) -> dict[bytes, str | None]:
    return {f.digest: getattr(f.message, "finish", None) for f in measurements_of(dossier)}


def _reshelve(
    transaction: Transaction, dossier: Dossier, changes: Counter[tuple[str, str]]
) -> None:
    for (kind, variety), count in changes.items():
        name = class_name(kind, variety)
        transaction.write("HINCRBY", keys.LABEL_CHANGES, name, count)
        shelved = (f for f in dossier.facts if f.taught == variety and f.message.kind == kind)
        if first := next(shelved, None):
            transaction.write("ZADD", class_key(name), int(first.time.timestamp()), dossier.id)
        else:
            transaction.write("ZREM", class_key(name), dossier.id)
