"""Carries a transaction's edits through to every record that they bear on."""

from slabtrace.records import Alert, AlertRaised, ContainerChanged, Corrected, Record, SlabChanged
from slabtrace.storage import keys
from slabtrace.storage.dossiers import ContainerMember
from slabtrace.storage.record_hash import changed_fields
from slabtrace_stream.ledger.labelled_stream import update_labelled
from slabtrace_stream.ledger.projection import RecordProjection
from slabtrace_stream.ledger.rules import containers
from slabtrace_stream.ledger.rules.evidence import models_in
from slabtrace_stream.ledger.rules.lineage import Lineage
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork, append_event


def propagate(unit: UnitOfWork) -> None:
    """The steps, in order:

    1. What happened to a container goes to the slabs that it held.
    2. Each edited slab and all below it find their parents, which learn of their pieces.
    3. All of those get their records, with the events, indexes and labelled entries.
    4. The containers whose loads changed get theirs.
    """
    _carry(unit)
    family = Lineage(unit.slabs)
    affected = family.with_descendants(unit.slabs.edited())
    family.load_ancestors(affected)
    for id_ in affected:
        _adopt(unit, family, id_)
    judge = RecordProjection(unit, family)
    corrections: dict[str, Corrected] = {}
    for id_ in unit.slabs.edited():
        _renew(unit, judge, id_, corrections)
    for correction in corrections.values():
        append_event(unit.transaction, correction)
    for id_ in unit.containers.edited():
        _renew_container(unit, id_)
    unit.save()


def _carry(unit: UnitOfWork) -> None:
    for container in unit.containers.edited():
        before = containers.carried(unit.containers.as_stored(container).facts)
        after = containers.carried(unit.containers[container].facts)
        changed = [slab for slab in sorted({*before, *after}) if before[slab] != after[slab]]
        unit.slabs.load(changed)
        for slab in changed:
            shares = [containers.share_of(fact, slab) for fact in after[slab]]
            unit.slabs.edit(slab).carried[container] = shares


def _adopt(unit: UnitOfWork, family: Lineage, id: str) -> None:
    record = unit.slabs.edit(id).record
    former = record and record.origin
    link = family.link(id)
    if former and (link is None or link.parent != former):
        unit.slabs.edit(former).children.pop(id, None)
    if link and unit.slabs[link.parent].children.get(id) != link.same_stone:
        unit.slabs.edit(link.parent).children[id] = link.same_stone
    # Whether a second parent is flagged as such, or as a cycle, rests on this piece's claims.
    for claim in family.claims(id):
        if claim is not link and (link is None or claim.parent != link.parent):
            unit.slabs.edit(claim.parent)


def _renew(
    unit: UnitOfWork, judge: RecordProjection, id: str, corrections: dict[str, Corrected]
) -> None:
    transaction, dossier, inherited = unit.transaction, unit.slabs[id], judge.inherited(id)
    old, new = dossier.record, judge.record(dossier)
    dossier.record = new
    update_labelled(transaction, dossier, inherited)
    if unit.model and new.state == "in_stock" and models_in(inherited.line) - {unit.model}:
        transaction.write("ZADD", keys.STALE, 0, id)
    if new == old:
        return
    pairs, gone = changed_fields(old, new)
    if pairs:
        transaction.write("HSET", keys.slab(id), *pairs)
    if gone:
        transaction.write("HDEL", keys.slab(id), *gone)
    unit.indexes.slab(old, new)
    stations = sorted(unit.senders.get(id, ()))
    append_event(transaction, SlabChanged(slab=id, record=new, stations=stations))
    for alert in _raised(old.alerts if old else [], new.alerts):
        append_event(transaction, AlertRaised(kind=alert.kind, text=alert.text, slab=id))
    _reload(unit, old, new)
    if old and old.variety and old.variety != new.variety and _labelled(old, new):
        on = inherited.declaration.on if inherited.declaration else id
        blank = Corrected(slab=on, was=old.variety, variety=new.variety, shipped=[])
        has_left = new.state == "shipped" and not new.renamed_to
        corrections.setdefault(on, blank).shipped += [id] * has_left


def _labelled(*records: Record) -> bool:
    return any(record.source in ("declared", "inherited") for record in records)


def _raised(old: list[Alert], new: list[Alert]) -> list[Alert]:
    return [alert for alert in new if alert not in old]


def _member(record: Record | None) -> tuple[str, ContainerMember] | None:
    """A piece that has left stays on its record's container, but is no part of its next load."""
    if record and record.container and record.is_stock:
        return record.container, ContainerMember(record.variety, record.lab, record.finish)
    return None


def _reload(unit: UnitOfWork, old: Record | None, new: Record) -> None:
    was, now = _member(old), _member(new)
    if was != now:
        if was:
            unit.containers.edit(was[0]).members.pop(new.id, None)
        if now:
            unit.containers.edit(now[0]).members[new.id] = now[1]


def _renew_container(unit: UnitOfWork, id: str) -> None:
    transaction, dossier = unit.transaction, unit.containers[id]
    old, new = dossier.record, containers.container_record(dossier)
    if new != old:
        dossier.record = new
        unit.indexes.container(old, new)
        append_event(transaction, ContainerChanged(container=id, record=new))
        for alert in _raised(old.alerts if old else [], new.alerts):
            append_event(transaction, AlertRaised(kind=alert.kind, text=alert.text, container=id))
