"""Words a stone's or a container's history, and builds the messages that correct it."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from slabtrace import messages
from slabtrace.client import Client
from slabtrace.messages import Measurement, Retract
from slabtrace.storage.facts import Body, Fact, Photo, unretracted
from slabtrace_app.web.rendering import counted, listed, size

_MOST_IN_A_VISIT = 1000
_PAUSE_BETWEEN_VISITS = timedelta(minutes=2)
_IDS_IN_A_QUESTION = 24
_PAST_TENSES = {
    "ship": "Shipped",
    "return": "Returned",
    "scrap": "Scrapped",
    "hold": "Put on hold",
    "release": "Released",
    "reserve": "Reserved for",
    "unreserve": "No longer reserved for",
}

Draft = dict[str, Any]
"""A message for a page to stamp and send."""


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
    def is_visit(self) -> bool:
        return isinstance(self.facts[0].message, Measurement)

    @property
    def photos(self) -> list[str]:
        return [fact.message.image for fact in self.facts if isinstance(fact.message, Photo)]

    @property
    def reversal(self) -> list[Draft]:
        """Takes it back or, if it has been taken back, restores it."""
        if not self.retracted:
            return _retractions(self.facts)
        return _retractions(r for fact in self.facts for r in unretracted(fact.retractions))

    @property
    def question(self) -> str:
        """What is asked before the reversal, with all that it reaches on a second line."""
        verb = "Restore" if self.retracted else "Take back"
        return "\n".join([f"{verb} “{self.text}”?", *_reach(self.facts[0].message)])

    @property
    def notes(self) -> list[str]:
        reasons = (fact.score.unscored for fact in self.facts if fact.score and not fact.advice)
        notes = [f"Not scored: {reason}" for reason in reasons if reason]
        notes += [f"Retake it: {fact.advice}" for fact in self.facts if fact.advice]
        for retraction in self.facts[0].retractions:
            notes.append(f"Taken back by {_author(retraction)}")
            notes += [f"Restored by {_author(r)}" for r in unretracted(retraction.retractions)]
        return list(dict.fromkeys(notes))

    @property
    def text(self) -> str:
        if not self.is_visit:
            return _worded(self.facts[0].message)
        counts = {"reading": len(self.facts) - len(self.photos), "photo": len(self.photos)}
        return " and ".join(counted(count, word) for word, count in counts.items() if count)


def with_siblings(client: Client, slab: str, facts: Sequence[Fact]) -> list[Fact]:
    """A piece keeps only its own share of a cut, a pack or a reservation. This gives each whole."""
    shared = [fact.message for fact in facts]
    parents = {m.slab for m in shared if isinstance(m, messages.Cut)} - {slab}
    logs = [dossier.facts for dossier in client.dossiers_of(list(parents))]
    for crate in {m.container for m in shared if isinstance(m, messages.Packing)}:
        logs.append(client.container_dossier(crate).facts)
    for order in {m.order for m in shared if isinstance(m, messages.Reservation)}:
        logs.append(client.order_dossier(str(order)).reservations)
    whole = {fact.digest: fact.message for log in logs for fact in log}
    return [replace(fact, message=whole.get(fact.digest, fact.message)) for fact in facts]


def entries(facts: Sequence[Fact]) -> list[HistoryEntry]:
    """From facts in order; newest first. A retraction is a note on the entry that it takes back."""
    found: list[HistoryEntry] = []
    visits: dict[tuple[str, bool], HistoryEntry] = {}
    for fact in facts:
        if isinstance(fact.message, Retract):
            continue
        key = fact.station, fact.retracted
        if (visit := visits.get(key)) and _continues(visit, fact):
            visit.facts.append(fact)
            continue
        found.append(HistoryEntry([fact]))
        if found[-1].is_visit:
            visits[key] = found[-1]
    return found[::-1]


def suspects(facts: Sequence[Fact]) -> dict[str, HistoryEntry]:
    """What a mis-scan would have sent: the latest label, and the latest visit."""
    standing = [entry for entry in entries(facts) if not entry.retracted]
    labels = [entry for entry in standing if isinstance(entry.facts[0].message, messages.Label)]
    visits = [entry for entry in standing if entry.is_visit]
    found = {"the label": labels[0]} if labels else {}
    return found | {f"{entry.text} from {entry.station}": entry for entry in visits[:1]}


def redirected(facts: Sequence[Fact], wrong: str, meant: str, field: str) -> list[Draft]:
    """Takes back all that was done to a mistyped ID, and repeats it for the ID that was meant.

    `field` is "slab" or "container". Gives nothing where there are measurements, which cannot be
    sent again.
    """
    standing = unretracted(facts)
    if any(isinstance(fact.message, Measurement) for fact in standing):
        return []
    repeats = [
        msgspec.to_builtins(fact.message) | {"time": fact.time.isoformat()} for fact in standing
    ]
    for repeat in repeats:
        del repeat["id"]
        if repeat.get(field) == wrong:
            repeat[field] = meant
        if field == "slab" and "slabs" in repeat:
            ids = (meant if id_ == wrong else id_ for id_ in repeat["slabs"])
            repeat["slabs"] = list(dict.fromkeys(ids))
    return _retractions(standing) + repeats


def _retractions(facts: Iterable[Fact]) -> list[Draft]:
    return [
        {"kind": "retract", "station": f.station, "message": f.message.id, "digest": f.digest.hex()}
        for f in facts
    ]


def _author(fact: Fact) -> str:
    return getattr(fact.message, "by", None) or fact.station


def _continues(visit: HistoryEntry, fact: Fact) -> bool:
    return (
        len(visit.facts) < _MOST_IN_A_VISIT
        and isinstance(fact.message, Measurement)
        and fact.time - visit.facts[-1].time <= _PAUSE_BETWEEN_VISITS
    )


def _reach(message: Body) -> list[str]:
    match message:
        case messages.Cut(slab=slab, pieces=pieces):
            return [f"This is the whole cut of {slab}, for {_all_of(pieces)}."]
        case messages.Packing(slabs=slabs) | messages.Reservation(slabs=slabs) if len(slabs) > 1:
            return [f"This applies to {_all_of(slabs)}."]
        case messages.Handling(container=str(crate)):
            return [f"This applies to {crate} and to every piece that it held."]
        case messages.Label() | messages.Decide() | messages.Hold() | messages.Release():
            return [f"This applies to {message.slab} and to all that was cut from it."]
    return []


def _all_of(ids: list[str]) -> str:
    return f"{counted(len(ids), 'piece')}: {listed(ids, _IDS_IN_A_QUESTION)}"


def _worded(message: Body) -> str:
    by = f" by {author}" if (author := getattr(message, "by", None)) else ""
    reason = f": {why}" if (why := getattr(message, "reason", None)) else ""
    order = f", order {id_}" if (id_ := getattr(message, "order", None)) else ""
    crate = f" in {id_}" if (id_ := getattr(message, "container", None)) else ""
    match message:
        case messages.Label():
            return (
                f"Labelled {message.variety or f'with the colour code {message.colour_code}'}{by}"
            )
        case messages.Describe():
            return _described(message)
        case messages.Cut():
            return f"{message.slab} cut into {listed(message.pieces)}"
        case messages.Pack():
            return f"Packed{crate}{order}" + _with_others(message)
        case messages.Unpack():
            return f"Taken out of {message.container}" + _with_others(message)
        case messages.Move():
            return f"Moved to {message.location}{crate}"
        case messages.Dismiss():
            alerts = f"The alert “{message.alert}”" if message.alert else "Its alerts"
            return f"{alerts.replace('_', ' ')} closed{by}{reason}"
        case messages.Disposal() | messages.Instruction():
            return f"{_PAST_TENSES[message.kind]}{crate}{order}{by}{reason}"
        case messages.Reservation():
            return f"{_PAST_TENSES[message.kind]} order {message.order}{by}"
        case messages.Offcut():
            return (
                f"{message.by} said that it is {'an offcut' if message.is_offcut else 'a close-up'}"
            )
        case messages.Decide():
            return f"{message.by} decided that it is {message.variety}"
    return message.kind.capitalize()


def _described(message: messages.Describe) -> str:
    parts = [message.size_mm and size(message.size_mm), message.finish]
    parts += [f"{name} {text or 'removed'}" for name, text in message.attributes.items()]
    if not (given := ", ".join(filter(None, parts))):
        return f"Passed {message.stage or 'a station'}"
    return f"Described: {given}"


def _with_others(message: messages.Packing) -> str:
    return f" ({listed(message.slabs)})" if len(message.slabs) > 1 else ""
