"""Finds the facts of a stone that have no more bearing on its record than their number."""

from collections.abc import Hashable

from slabtrace.messages import Describe, Label, Move
from slabtrace.storage.facts import Fact, Reading

# More readings than this add nothing to a verdict, and older ones may be of a dirtier instrument.
RECENT_FACTS = 100


def is_sighting(fact: Fact) -> bool:
    """Whether it says nothing of where the stone is or what was done to it."""
    message = fact.message
    return isinstance(message, Reading) or (isinstance(message, Describe) and message.is_bare)


def redundant(own: list[Fact], timeline: list[Fact]) -> list[Fact]:
    """Those of `own` that are old repeats. `timeline` also has its containers' facts, in order.

    A repeat is a reading, or a message in the middle of a run of its like. The latest of each kind
    stay, and so do the first and the last from each source, on which stages and flags rest. So
    which facts stay does not depend on the order in which they came.
    """
    repeats = _inside_runs(timeline)
    recent: dict[str, int] = {}
    first: dict[Hashable, Fact] = {}
    old = []
    for fact in reversed(own):
        kind, retracted = fact.message.kind, bool(fact.retractions) and fact.retracted
        is_old = recent.get(kind, 0) >= RECENT_FACTS
        is_last = False
        if not retracted:
            recent[kind] = recent.get(kind, 0) + 1
            is_last = (source := _source(fact)) not in first
            first[source] = fact
        if is_old and not is_last and (id(fact) in repeats or is_sighting(fact)):
            old.append(fact)
    firsts = set(map(id, first.values()))
    return [fact for fact in reversed(old) if id(fact) not in firsts]


def _source(fact: Fact) -> Hashable:
    message = fact.message
    clock = fact.arrived and fact.arrived > message.time
    finish = getattr(message, "finish", None)
    return message.kind, fact.station, message.stage, finish, clock, fact.reused


def _inside_runs(timeline: list[Fact]) -> set[int]:
    facts = [fact for fact in timeline if not is_sighting(fact) and not fact.retracted]
    contents = list(map(_content, facts))
    return {
        id(facts[at])
        for at in range(1, len(facts) - 1)
        if contents[at] is not None and contents[at - 1] == contents[at] == contents[at + 1]
    }


def _content(fact: Fact) -> object:
    """What a run has in common. Each of a stone's own moves replaces the one before."""
    match message := fact.message:
        case Move() if message.slab is not None:
            return message.kind
        case Label():
            return message.variety, message.colour_code, message.finish, message.size_mm
        case Describe():
            return message.finish, message.size_mm, message.attributes
    return None
