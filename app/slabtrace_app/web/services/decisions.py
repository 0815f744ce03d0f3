"""Records a person's decision on a variety, or returns the question that must come first."""

import threading
import time
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from slabtrace.client import Client
from slabtrace.config.catalogue import Variety
from slabtrace.messages import Decide, Time, stamp
from slabtrace.records import Record
from slabtrace_app.web.rendering import ago
from slabtrace_app.web.services.publisher import MessagePublisher
from slabtrace_app.web.views import lookup

# On a cluster, the acknowledgement comes a moment before the record changes.
_RECORDED_WITHIN_S, _POLL_S = 2.0, 0.05
_LOCKS = [threading.Lock() for _ in range(64)]


class DecisionRequest(Struct, forbid_unknown_fields=True):
    """Each optional field asks for a check, which answers 409 with a question where it fails.

    With `new_variety` false, the plant must know the variety. With `replaces`, the decision that
    stands must be the one of that time, or for null there must be none.
    """

    slab: str
    variety: str
    new_variety: bool = True
    replaces: Time | UnsetType | None = UNSET


class QuestionChoice(Struct, omit_defaults=True):
    """`fields` are those to repeat the request with. Without any, the choice is to leave it."""

    label: str
    fields: dict[str, Any] | None = None


class Question(Struct):
    """With a `page`, there is nothing to choose: that page is what was wanted."""

    error: str
    choices: list[QuestionChoice]
    page: str | None = None


class DecisionOutcome(NamedTuple):
    message_id: str
    stored: bool
    text: str


def decide(
    client: Client, publisher: MessagePublisher, asked: DecisionRequest, by: str
) -> DecisionOutcome | Question:
    slab = client.record(asked.slab)
    message = Decide(**stamp(), slab=slab.id, variety=asked.variety, by=by)
    known = lookup.known_varieties(client)
    if variety := known.by_name(message.variety):
        message.variety = variety.name
    elif not asked.new_variety:
        return _new_variety_question(client, message.variety, known.nearest(message.variety))
    message.new_variety = client.catalogue().by_name(message.variety) is None
    with _LOCKS[hash(slab.id) % len(_LOCKS)]:
        slab = client.record(slab.id)
        if question := _conflict_question(slab, message.variety, asked.replaces):
            return question
        message.time = _after_all_of(slab, message.time)
        stored = publisher.send([message])
        slab = _once_recorded(client, message) if stored else slab
    return DecisionOutcome(message.id, stored, _outcome_text(slab, message, variety is None))


def _new_variety_question(client: Client, name: str, nearest: Variety | None) -> Question:
    for page in lookup.pages_of(client, name):
        return Question(f"“{name}” is an ID, so it was taken for a scan.", [], page)
    choices = (
        [QuestionChoice(f"I meant {nearest.name}", {"variety": nearest.name})] if nearest else []
    )
    choices.append(QuestionChoice(f"Add {name} as a new variety", {"new_variety": True}))
    return Question(f"The plant has no variety called “{name}”.", choices)


def _conflict_question(
    slab: Record, variety: str, replaces: datetime | UnsetType | None
) -> Question | None:
    standing = slab.decision
    if replaces is UNSET or not standing or standing.time == replaces or slab.variety == variety:
        return None
    return Question(
        f"{standing.by} decided {ago(standing.time)} that {standing.on} is {standing.variety}.",
        [
            QuestionChoice(f"Keep {standing.variety}"),
            QuestionChoice(f"Change it to {variety}", {"replaces": standing.time}),
        ],
    )


def _after_all_of(slab: Record, now: datetime) -> datetime:
    """A station's clock may be a little ahead, and a decision must outrank all that it saw."""
    seen = filter(None, (slab.updated, slab.decision.time if slab.decision else None))
    return max([now, *(each + timedelta(milliseconds=1) for each in seen)])


def _once_recorded(client: Client, message: Decide) -> Record:
    deadline = time.monotonic() + _RECORDED_WITHIN_S
    while True:
        slab = client.record(message.slab)
        if (slab.decision and slab.decision.time >= message.time) or time.monotonic() > deadline:
            return slab
        time.sleep(_POLL_S)


def _outcome_text(slab: Record, message: Decide, is_new: bool) -> str:
    standing = slab.decision
    if standing is None or standing.time < message.time:
        return f"The decision on {slab.id} is saved, and its record does not show it yet"
    if standing.by != message.by:
        return f"{standing.by} decided after you that {slab.id} is {standing.variety}"
    new = " (a new variety)" * is_new
    return f"{slab.id} is now {slab.status} as {slab.variety}{new}"
