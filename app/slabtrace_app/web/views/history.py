"""A slab's history in a person's words."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from slabtrace import messages
from slabtrace.messages import Measurement
from slabtrace.storage.facts import Body, Fact, Photo
from slabtrace_app.web.rendering import counted

MOST_IN_A_VISIT = 200
_ONE_VISIT = timedelta(minutes=2)
_IDS_NAMED = 3


class HistoryEntry(NamedTuple):
    """One message, or all that a station measured at one visit: a mis-scan spoils them all."""

    facts: list[Fact]

    @property
    def time(self) -> datetime:
        return self.facts[0].time

    @property
    def station(self) -> str:
        return self.facts[0].station

    @property
    def retracted(self) -> bool:
        return self.facts[0].retracted

    @property
    def container(self) -> str | None:
        return getattr(self.facts[0].message, "container", None)

    @property
    def is_visit(self) -> bool:
        return isinstance(self.facts[0].message, Measurement)

    @property
    def photos(self) -> list[str]:
        return [fact.message.image for fact in self.facts if isinstance(fact.message, Photo)]

    @property
    def retraction(self) -> dict[str, object]:
        """The API body that takes it back."""
        ids = dict.fromkeys(fact.message.id for fact in self.facts)
        return {"station": self.station, "messages": list(ids)}

    @property
    def notes(self) -> list[str]:
        reasons = (fact.score.unscored for fact in self.facts if fact.score)
        return [f"Not scored: {reason}" for reason in dict.fromkeys(reasons) if reason]

    @property
    def text(self) -> str:
        if not self.is_visit:
            return _worded(self.facts[0].message)
        counts = {"reading": len(self.facts) - len(self.photos), "photo": len(self.photos)}
        return " and ".join(counted(count, word) for word, count in counts.items() if count)


def entries(facts: Sequence[Fact]) -> list[HistoryEntry]:
    """From facts in order; newest first."""
    found: list[HistoryEntry] = []
    for fact in facts:
        if found and _continues(found[-1], fact):
            found[-1].facts.append(fact)
        else:
            found.append(HistoryEntry([fact]))
    return found[::-1]


def suspects(facts: Sequence[Fact]) -> dict[str, HistoryEntry]:
    """What a mis-scan would have sent: the latest label, and the latest visit."""
    standing = [entry for entry in entries(facts) if not entry.retracted]
    labels = [entry for entry in standing if isinstance(entry.facts[0].message, messages.Label)]
    visits = [entry for entry in standing if entry.is_visit]
    found = {"the label": labels[0]} if labels else {}
    return found | {f"{entry.text} from {entry.station}": entry for entry in visits[:1]}


def _continues(entry: HistoryEntry, fact: Fact) -> bool:
    return (
        entry.is_visit
        and len(entry.facts) < MOST_IN_A_VISIT
        and isinstance(fact.message, Measurement)
        and (entry.station, entry.retracted) == (fact.station, fact.retracted)
        and fact.time - entry.time <= _ONE_VISIT
    )


def _worded(message: Body) -> str:
    match message:
        case messages.Label():
            name = message.variety or f"with the colour code {message.colour_code}"
            return f"Labelled {name}" + f" by {message.by}" * bool(message.by)
        case messages.Cut():
            return f"{message.slab} cut into {_listed(message.pieces)}"
        case messages.Pack():
            return f"Packed in {message.container}"
        case messages.Unpack():
            return f"Taken out of {message.container}"
        case messages.Move():
            return f"Moved to {message.location}{_carrier(message)}"
        case messages.Disposal():
            done = {"ship": "Shipped", "return": "Returned", "scrap": "Scrapped"}[message.kind]
            return done + _carrier(message) + f", order {message.order}" * bool(message.order)
        case messages.Decide():
            return f"{message.by} decided that it is {message.variety}"
        case messages.Retract():
            return f"{message.by} took back a message from {message.station}"
    return message.kind


def _carrier(message: messages.Handling) -> str:
    return f" in {message.container}" if message.container else ""


def _listed(ids: list[str]) -> str:
    return ", ".join(ids) if len(ids) <= _IDS_NAMED else counted(len(ids), "piece")
