"""Edits a container's history, and passes each change on to the slabs that it held then.

All but the latest entries are in pages, each with the state that it began with. A late message
reopens only the pages that come after it.
"""

from bisect import insort
from collections import defaultdict
from itertools import pairwise

from slabtrace.messages import Packing
from slabtrace.storage.dossiers import ContainerDossier, ContainerState, Page, page_name
from slabtrace.storage.facts import Fact, SortKey
from slabtrace_stream.ledger import slab_history
from slabtrace_stream.ledger.rules import containers
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

_PAGE_ENTRIES = 24


def open_at(unit: UnitOfWork, id: str, since: SortKey) -> ContainerDossier:
    """The dossier with every entry from `since` on, for a change at that point."""
    dossier = unit.containers.edit(id)
    while dossier.horizon and since <= dossier.horizon:
        dossier.pages -= 1
        page = unit.pages.pop(page_name("container", id, dossier.pages))
        dossier.facts[:0], dossier.departures[:0] = page.facts, page.departures
        dossier.start, dossier.horizon = page.start, page.horizon
    unit.todo.replays[id] = min(since, unit.todo.replays.get(id, since))
    unit.todo.containers[id] = None
    unit.container_states.pop(id, None)
    return dossier


def present_state(unit: UnitOfWork, id: str) -> ContainerState:
    if id not in unit.container_states:
        dossier = unit.containers[id]
        unit.container_states[id] = now = containers.copy_of(dossier.start)
        for _, entry in containers.entries_of(dossier):
            containers.advance(now, entry)
    return unit.container_states[id]


def put(unit: UnitOfWork, id: str, fact: Fact) -> None:
    """Adds a fact, or replaces the one that has its digest."""
    remove(unit, id, fact)
    insort(unit.containers[id].facts, fact, key=Fact.order)


def remove(unit: UnitOfWork, id: str, fact: Fact) -> None:
    dossier = open_at(unit, id, fact.order())
    if dossier.facts and fact.time <= dossier.facts[-1].time:
        others = [other for other in dossier.facts if other.digest != fact.digest]
        if len(others) < len(dossier.facts):
            dossier.facts = others
            unit.todo.removals.add(id)


def note_departures(unit: UnitOfWork, slab: str, departures: dict[str, list[SortKey]]) -> None:
    """A container that knows who has left need not tell them of its later moves."""
    dossier = unit.slabs[slab]
    for id_ in sorted({*dossier.departures, *departures}):
        old, new = set(dossier.departures.get(id_, ())), set(departures.get(id_, ()))
        for key in old - new:
            open_at(unit, id_, key).departures.remove((key, slab))
        for key in new - old:
            insort(open_at(unit, id_, key).departures, (key, slab))
    dossier.departures = departures


def replay(unit: UnitOfWork, id: str, since: SortKey, *, removals: bool) -> None:
    """Gives each slab its shares of the container's facts from `since` on."""
    dossier = unit.containers[id]
    now = containers.copy_of(dossier.start)
    entries = containers.entries_of(dossier)
    later = [entry for key, entry in entries if key >= since]
    for _, entry in entries[: len(entries) - len(later)]:
        containers.advance(now, entry)
    shares: dict[str, list[Fact]] = defaultdict(list)
    if removals or any(isinstance(e, Fact) and not isinstance(e.message, Packing) for e in later):
        shares.update((slab, []) for slab in now.held)
    for entry in later:
        slabs = containers.sharers(now, entry) if isinstance(entry, Fact) else ()
        containers.advance(now, entry)
        for slab in slabs:
            assert isinstance(entry, Fact)
            shares[slab].append(containers.share_of(entry, slab, now))
    unit.container_states[id] = now
    unit.slabs.load(shares)
    for slab, facts in shares.items():
        _share(unit, id, slab, since, facts)


def _share(unit: UnitOfWork, id: str, slab: str, since: SortKey, facts: list[Fact]) -> None:
    dossier = unit.slabs[slab]
    old = dossier.carried.get(id, [])
    kept = len(old)
    while kept and old[kept - 1].order() >= since:
        kept -= 1
    if old[kept:] != facts:
        slab_history.reopen(unit, dossier, since)
        unit.change_slab(slab).carried[id] = old[:kept] + facts
        unit.carriers[slab] |= unit.container_senders.get(id, set())
        if not dossier.carried[id]:
            del dossier.carried[id]


def write_pages(unit: UnitOfWork, dossier: ContainerDossier) -> None:
    """A page repeats what the container held, so it has at least as many entries as that."""
    if len(dossier.facts) + len(dossier.departures) < 2 * _PAGE_ENTRIES:
        return
    entries = containers.entries_of(dossier)[: -_PAGE_ENTRIES + 1]
    now = containers.copy_of(dossier.start)
    page = Page(start=dossier.start, horizon=dossier.horizon)
    for (key, entry), (next_key, _) in pairwise(entries):
        containers.advance(now, entry)
        if isinstance(entry, Fact):
            page.facts.append(entry)
        else:
            page.departures.append((key, entry))
        size = len(page.facts) + len(page.departures)
        if size >= max(_PAGE_ENTRIES, len(now.held) // 2) and next_key != key:
            unit.pages.put(page_name("container", dossier.id, dossier.pages), page)
            del dossier.facts[: len(page.facts)], dossier.departures[: len(page.departures)]
            dossier.pages += 1
            dossier.start, dossier.horizon = containers.copy_of(now), key
            page = Page(start=dossier.start, horizon=key)
