"""Carries a transaction's edits through to every record that they bear on."""

from slabtrace import keys
from slabtrace.dossiers import Member
from slabtrace.record_hash import changed_fields
from slabtrace.records import (
    Alert,
    AlertRaised,
    ContainerChanged,
    Corrected,
    Record,
    SlabChanged,
)
from slabtrace_stream.ledger import crates
from slabtrace_stream.ledger.books import Books, announce
from slabtrace_stream.ledger.evidence import models_in
from slabtrace_stream.ledger.family import Family
from slabtrace_stream.ledger.judge import Judge
from slabtrace_stream.ledger.labelled import teach


def settle(books: Books) -> None:
    """The steps, in order:

    1. What happened to a container goes to the slabs that it held.
    2. Each edited slab and all below it find their parents, which learn of their pieces.
    3. All of those get their records, with the events, indexes and labelled entries.
    4. The containers whose loads changed get theirs.
    """
    _carry(books)
    family = Family(books.slabs)
    affected = family.with_descendants(books.slabs.edited())
    family.load_ancestors(affected)
    for id_ in affected:
        _adopt(books, family, id_)
    judge = Judge(books, family)
    corrections: dict[str, Corrected] = {}
    for id_ in books.slabs.edited():
        _renew(books, judge, id_, corrections)
    for correction in corrections.values():
        announce(books.transaction, correction)
    for id_ in books.containers.edited():
        _renew_container(books, id_)
    books.save()


def _carry(books: Books) -> None:
    for container in books.containers.edited():
        before = crates.carried(books.containers.as_stored(container).facts)
        after = crates.carried(books.containers[container].facts)
        changed = [slab for slab in sorted({*before, *after}) if before[slab] != after[slab]]
        books.slabs.load(changed)
        for slab in changed:
            shares = [crates.share_of(fact, slab) for fact in after[slab]]
            books.slabs.edit(slab).carried[container] = shares


def _adopt(books: Books, family: Family, id: str) -> None:
    record = books.slabs.edit(id).record
    former = record and record.origin
    link = family.link(id)
    if former and (link is None or link.parent != former):
        books.slabs.edit(former).children.pop(id, None)
    if link and books.slabs[link.parent].children.get(id) != link.same_stone:
        books.slabs.edit(link.parent).children[id] = link.same_stone
    # Whether a second parent is flagged as such, or as a cycle, rests on this piece's claims.
    for claim in family.claims(id):
        if claim is not link and (link is None or claim.parent != link.parent):
            books.slabs.edit(claim.parent)


def _renew(books: Books, judge: Judge, id: str, corrections: dict[str, Corrected]) -> None:
    transaction, dossier, heritage = books.transaction, books.slabs[id], judge.heritage(id)
    old, new = dossier.record, judge.record(dossier)
    dossier.record = new
    teach(transaction, dossier, heritage)
    if books.model and new.state == "in_stock" and models_in(heritage.line) - {books.model}:
        transaction.write("ZADD", keys.STALE, 0, id)
    if new == old:
        return
    pairs, gone = changed_fields(old, new)
    if pairs:
        transaction.write("HSET", keys.slab(id), *pairs)
    if gone:
        transaction.write("HDEL", keys.slab(id), *gone)
    books.indexes.slab(old, new)
    stations = sorted(books.senders.get(id, ()))
    announce(transaction, SlabChanged(slab=id, record=new, stations=stations))
    for alert in _raised(old.alerts if old else [], new.alerts):
        announce(transaction, AlertRaised(kind=alert.kind, text=alert.text, slab=id))
    _reload(books, old, new)
    if old and old.variety and old.variety != new.variety and _labelled(old, new):
        on = heritage.declaration.on if heritage.declaration else id
        blank = Corrected(slab=on, was=old.variety, variety=new.variety, shipped=[])
        has_left = new.state == "shipped" and not new.renamed_to
        corrections.setdefault(on, blank).shipped += [id] * has_left


def _labelled(*records: Record) -> bool:
    return any(record.source in ("declared", "inherited") for record in records)


def _raised(old: list[Alert], new: list[Alert]) -> list[Alert]:
    return [alert for alert in new if alert not in old]


def _member(record: Record | None) -> tuple[str, Member] | None:
    """A piece that has left stays on its record's container, but is no part of its next load."""
    if record and record.container and record.is_stock:
        return record.container, Member(record.variety, record.lab, record.finish)
    return None


def _reload(books: Books, old: Record | None, new: Record) -> None:
    was, now = _member(old), _member(new)
    if was != now:
        if was:
            books.containers.edit(was[0]).members.pop(new.id, None)
        if now:
            books.containers.edit(now[0]).members[new.id] = now[1]


def _renew_container(books: Books, id: str) -> None:
    transaction, dossier = books.transaction, books.containers[id]
    old, new = dossier.record, crates.container_record(dossier)
    if new != old:
        dossier.record = new
        books.indexes.container(old, new)
        announce(transaction, ContainerChanged(container=id, record=new))
        for alert in _raised(old.alerts if old else [], new.alerts):
            announce(transaction, AlertRaised(kind=alert.kind, text=alert.text, container=id))
