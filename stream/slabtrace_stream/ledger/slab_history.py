"""Edits a stone's facts, and archives the redundant ones so that its dossier stays small."""

from bisect import insort

from slabtrace.storage.dossiers import Archive, Dossier, Page, page_name
from slabtrace.storage.facts import Fact, Reading, SortKey
from slabtrace_stream.ledger.rules.lives import timeline_of
from slabtrace_stream.ledger.rules.redundancy import RECENT_FACTS, is_sighting, redundant
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

_PAGE_FACTS = 32


def add(unit: UnitOfWork, slab: str, fact: Fact) -> None:
    dossier = unit.change_slab(slab)
    if dossier.archive and not is_sighting(fact):
        reopen(unit, dossier, fact.order())
    if dossier.facts and fact.time <= dossier.facts[-1].time:
        insort(dossier.facts, fact, key=Fact.order)
    else:
        dossier.facts.append(fact)


def reopen(unit: UnitOfWork, dossier: Dossier, since: SortKey) -> None:
    """Prepares for a change at `since`, which may break a run of repeats that is archived."""
    if dossier.archive and dossier.archive.horizon and since <= dossier.archive.horizon:
        restore(unit, dossier)


def archived(unit: UnitOfWork, dossier: Dossier) -> list[Fact]:
    names = _page_names(dossier)
    unit.pages.load(names)
    unpaged = dossier.archive.unpaged if dossier.archive else []
    return [fact for name in names for fact in unit.pages[name].facts] + unpaged


def restore(unit: UnitOfWork, dossier: Dossier) -> None:
    """Takes every archived fact back into the dossier."""
    if dossier.archive:
        dossier.facts = sorted(dossier.facts + archived(unit, dossier), key=Fact.order)
        for name in _page_names(dossier):
            unit.pages.pop(name)
        unit.change_slab(dossier.id).archive = None


def compact(dossier: Dossier) -> None:
    """Moves the redundant facts to the archive. It comes before the record is worked out."""
    if len(dossier.facts) <= RECENT_FACTS:
        return
    if not (old := redundant(dossier.facts, timeline_of(dossier))):
        return
    dossier.archive = archive = dossier.archive or Archive()
    gone = set(map(id, old))
    dossier.facts = [fact for fact in dossier.facts if id(fact) not in gone]
    archive.unpaged += old
    archive.readings += sum(isinstance(f.message, Reading) and not f.retracted for f in old)
    if in_runs := [fact.order() for fact in old if not is_sighting(fact)]:
        last = max(in_runs)
        after = (f.order() for f in dossier.facts if not is_sighting(f) and not f.retracted)
        horizon = next(key for key in after if key > last)
        archive.horizon = max(horizon, archive.horizon or horizon)


def write_page(unit: UnitOfWork, dossier: Dossier) -> None:
    archive = dossier.archive
    if archive and len(archive.unpaged) >= _PAGE_FACTS:
        unit.pages.put(page_name("slab", dossier.id, archive.pages), Page(archive.unpaged))
        archive.pages, archive.unpaged = archive.pages + 1, []


def _page_names(dossier: Dossier) -> list[str]:
    pages = dossier.archive.pages if dossier.archive else 0
    return [page_name("slab", dossier.id, number) for number in range(pages)]
