"""Keeps the index of similar IDs, and sends a container's bare ID on to that container."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from slabtrace.messages import Handling, Measurement
from slabtrace.names import similarity_key
from slabtrace.storage.dossiers import ContainerDossier, Dossier, Identity
from slabtrace.storage.facts import Fact
from slabtrace_stream.ledger import container_history, slab_history
from slabtrace_stream.ledger.rules import identity
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork


def update(
    unit: UnitOfWork, present: Iterable[tuple[Dossier | ContainerDossier, Identity | None]]
) -> None:
    """Enters each dossier's identity, and works out again the IDs that are similar to it."""
    changes = [(each, new, _key(each.id)) for each, new in present if new != each.identity]
    if not changes:
        return
    unit.similar_ids.load(key for _, _, key in changes)
    for dossier, new, key in changes:
        entries = unit.similar_ids.edit(key)
        if dossier.identity in entries:
            entries.remove(dossier.identity)
        dossier.identity = new
        if new:
            entries.append(new)
    for dossier, new, key in changes:
        entries = unit.similar_ids[key]
        _set_likely(unit, dossier, new and identity.likely_meant(new, entries))
        for other in entries:
            is_open = other.rank != identity.DECLARED and other is not new
            if is_open and identity.are_alike(other.id, dossier.id):
                table = unit.containers if other.is_container else unit.slabs
                _set_likely(unit, table[other.id], identity.likely_meant(other, entries))


def resolve_file_names(unit: UnitOfWork, facts: Sequence[Fact]) -> None:
    """Gives a measurement that is named for a file the ID of the one known slab that it fits."""
    named = [m for f in facts if isinstance(m := f.message, Measurement) and m.from_file_name]
    if named:
        unit.similar_ids.load(_key(message.slab) for message in named)
    for message in named:
        known = [
            entry.id
            for entry in unit.similar_ids[_key(message.slab)]
            if entry.rank < identity.FROM_FILE and not entry.is_container
            if identity.are_alike(entry.id, message.slab)
        ]
        if len(known) == 1:
            message.slab = known[0]


def forward(unit: UnitOfWork, id: str, fact: Fact) -> None:
    """Files a fact that named the container `id` as if it were a slab."""
    if isinstance(fact.message, Handling):
        fact = replace(fact, message=replace(fact.message, slab=None, container=id))
        container_history.put(unit, id, fact)
        unit.container_senders[id] |= unit.senders.get(id, set())


def _set_likely(
    unit: UnitOfWork, dossier: Dossier | ContainerDossier, likely: Identity | None
) -> None:
    if likely == dossier.likely:
        return
    if isinstance(dossier, ContainerDossier):
        unit.containers.edit(dossier.id).likely = likely
        unit.todo.containers[dossier.id] = None
        return
    was_alias = dossier.is_alias
    unit.change_slab(dossier.id).likely = likely
    if dossier.is_alias != was_alias:
        slab_history.restore(unit, dossier)
        for fact in dossier.facts:
            if dossier.is_alias:
                forward(unit, dossier.id, fact)
            elif isinstance(fact.message, Handling):
                container_history.remove(unit, dossier.id, fact)


def _key(id: str) -> str:
    return similarity_key(id) or id
