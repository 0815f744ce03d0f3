"""The variety that labels and decisions give a stone: now, or at an earlier time."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from slabtrace.messages import Decide, Label
from slabtrace.records import Decision, Flag
from slabtrace.storage.facts import Fact
from slabtrace_stream.ledger.store.spellings import Spellings

# The labels and decisions of each stone in a family line that has any, from the block down.
Statements = tuple[list[Fact], ...]


class Declaration(NamedTuple):
    """A variety that a person or a code gave to the slab `on`.

    It `teaches` as long as only declared cuts lie between: a fingerprint match makes no label.
    """

    variety: str
    on: str
    time: datetime
    decision: Decision | None = None
    teaches: bool = True

    @property
    def decided(self) -> datetime | None:
        return self.decision.time if self.decision else None


def statements_in(facts: list[Fact]) -> list[Fact]:
    """With the retracted ones. A decision outranks a label made in the same instant."""
    found = [fact for fact in facts if isinstance(fact.message, (Label, Decide))]
    if len(found) > 1:
        found.sort(key=lambda fact: (fact.time, isinstance(fact.message, Decide)))
    return found


def declare(before: Declaration | None, fact: Fact, spellings: Spellings) -> Declaration | None:
    message = fact.message
    if isinstance(message, Decide):
        decided = spellings.variety(message.variety)
        decision = Decision(decided, message.by, fact.time, message.slab)
        return Declaration(decided, message.slab, fact.time, decision)
    if not isinstance(message, Label) or (variety := _named(message, spellings)) is None:
        return before
    if before and before.variety == variety:
        return before._replace(on=message.slab, teaches=True)
    return Declaration(variety, message.slab, fact.time)


def declared_at(statements: Statements, time: datetime, spellings: Spellings) -> Declaration | None:
    """What was declared then, whatever has been said or taken back since."""
    declaration = None
    for stone in statements:
        for fact in stone:
            if fact.time <= time and not _was_retracted(fact, time):
                declaration = declare(declaration, fact, spellings)
    return declaration


def last_change(statements: Statements) -> Fact | None:
    """The latest statement, or the one that was retracted last, with that time."""
    facts = (fact for stone in statements for fact in stone)
    return max(facts, key=lambda fact: (changed_at(fact), fact.digest), default=None)


def changed_at(fact: Fact) -> datetime:
    return max([fact.time, *map(changed_at, fact.retractions)])


def label_flags(statements: list[Fact], spellings: Spellings) -> Iterator[Flag]:
    for fact in statements:
        label = fact.message
        if isinstance(label, Label) and (code := label.colour_code) and not fact.retracted:
            coded, named = spellings.by_code(code), _named(label, spellings)
            if named is None:
                yield Flag("unknown_colour_code", f"The catalogue has no colour code {code!r}")
            elif coded not in (None, named):
                yield Flag("conflicting_label", f"Labelled {named}, but its code means {coded}")


def _was_retracted(fact: Fact, time: datetime) -> bool:
    return any(r.time <= time and not _was_retracted(r, time) for r in fact.retractions)


def _named(label: Label, spellings: Spellings) -> str | None:
    if label.variety:
        return spellings.variety(label.variety)
    return spellings.by_code(label.colour_code or "")
