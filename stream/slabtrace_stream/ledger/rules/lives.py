"""Splits the facts under one ID into the stones that have carried it, one after another."""

from dataclasses import dataclass
from itertools import pairwise

from slabtrace.messages import Cut, Label, Measurement, Move, Pack, Return, Ship
from slabtrace.storage.dossiers import Dossier
from slabtrace.storage.facts import Fact, SortKey, unretracted
from slabtrace_stream.ledger.rules.whereabouts import REUSE_GAP, whereabouts


@dataclass(slots=True, eq=False)
class Life:
    """One stone under an ID. The record is that of the first, which has no `start`.

    `facts` are its own, and `timeline` has its containers' too. Both have the retracted ones.
    """

    id: str
    dossier: Dossier
    facts: list[Fact]
    timeline: list[Fact]
    start: SortKey | None = None


def timeline_of(dossier: Dossier) -> list[Fact]:
    if not dossier.carried:
        return dossier.facts
    carried = (fact for facts in dossier.carried.values() for fact in facts)
    return sorted([*dossier.facts, *carried], key=Fact.order)


def lives_of(dossier: Dossier) -> list[Life]:
    timeline = timeline_of(dossier)
    is_short = len(timeline) < 2 or timeline[-1].time - timeline[0].time < REUSE_GAP
    if is_short or not (starts := _starts(dossier.id, unretracted(timeline))):
        return [Life(dossier.id, dossier, dossier.facts, timeline)]

    def between(facts: list[Fact], start: SortKey | None, end: SortKey | None) -> list[Fact]:
        return [
            f for f in facts if (start or f.order()) <= f.order() and not (end and end <= f.order())
        ]

    return [
        Life(dossier.id, dossier, between(dossier.facts, *span), between(timeline, *span), span[0])
        for span in pairwise([None, *starts, None])
    ]


def _starts(id: str, facts: list[Fact]) -> list[SortKey]:
    """A new stone starts where a long-gone ID is cut from a parent, or labelled and then worked.

    A label alone is a correction, and a return brings the old stone back.
    """
    spells: list[list[Fact]] = []
    for fact in facts:
        if not spells or fact.time - spells[-1][-1].time >= REUSE_GAP:
            spells.append([])
        spells[-1].append(fact)
    starts = []
    so_far: list[Fact] = []
    for spell, following in pairwise([*spells, []]):
        if so_far and _begins_a_stone(id, spell, following):
            gone = whereabouts(so_far, [id], lambda _: True).state != "in_stock"
            if gone and not _is_returned(spell + following):
                starts.append(spell[0].order())
                so_far = []
        so_far += spell
    return starts


def _begins_a_stone(id: str, spell: list[Fact], following: list[Fact]) -> bool:
    if any(isinstance(fact.message, Cut) and fact.message.slab != id for fact in spell):
        return True
    if not _has(spell, Label):
        return False
    work = spell if _has(following, Label) else spell + following
    labelled = next(at for at, fact in enumerate(work) if isinstance(fact.message, Label))
    return _has(work, Cut, Measurement) or _has(work[labelled:], Move, Pack, Ship)


def _is_returned(facts: list[Fact]) -> bool:
    first = next((f.message for f in facts if isinstance(f.message, Return | Ship)), None)
    return isinstance(first, Return)


def _has(facts: list[Fact], *kinds: type) -> bool:
    return any(isinstance(fact.message, kinds) for fact in facts)
