"""The review queue, and what people decide."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Response
from msgspec import Meta, Struct

from slabtrace import floor
from slabtrace.learning import DoubtedLabel
from slabtrace.messages import Decide, Message, Retract, stamp
from slabtrace_app.servers.state import OFFICE
from slabtrace_app.web.api.schema import Count, Start, answer, body, gives
from slabtrace_app.web.history import MOST_IN_A_VISIT
from slabtrace_app.web.site import Here, Operator, Site
from slabtrace_app.web.uploads import Asked, Identification

router = APIRouter(tags=["Review"])


class Decision(Struct, forbid_unknown_fields=True):
    """The variety may be one that the plant has never had."""

    slab: str
    variety: str


class Retraction(Struct, forbid_unknown_fields=True):
    """The IDs of messages from one station, as a trace lists them."""

    station: str
    messages: Annotated[list[str], Meta(min_length=1, max_length=MOST_IN_A_VISIT)]


class Sent(Struct):
    """Unless `stored`, the messages wait on disk until the plant answers, and the status is 202."""

    station: str
    messages: list[str]
    stored: bool


@router.get("/review", **gives(floor.Queue))
def review(site: Here, start: Start = 0, count: Count = 50) -> Response:
    """The mismatches and unknowns that wait for a person, oldest first."""
    return answer(floor.review(site.client, start, count))


@router.get("/doubts", **gives(list[DoubtedLabel]))
def doubts(site: Here) -> Response:
    """The labels that the last retraining doubted."""
    return answer(site.client.doubts())


@router.post("/decisions", **gives(Sent, takes=Decision, later=True))
def decide(site: Here, who: Operator, decision: Annotated[Decision, body(Decision)]) -> Response:
    """Settles a slab's variety, in the caller's name. Operators only."""
    slab = site.client.record(decision.slab)
    message = Decide(**stamp(), slab=slab.id, variety=decision.variety, by=who.name)
    # A station's clock may be a little ahead, and a decision must outrank all that it saw.
    message.time = max(message.time, slab.updated or message.time)
    return _send(site, [message])


@router.post("/retractions", **gives(Sent, takes=Retraction, later=True))
def retract(site: Here, who: Operator, wrong: Annotated[Retraction, body(Retraction)]) -> Response:
    """Takes a mis-scan back, in the caller's name. Operators only."""
    return _send(
        site,
        [Retract(**stamp(), station=wrong.station, message=m, by=who.name) for m in wrong.messages],
    )


@router.post("/identify", **gives(Identification))
def identify(site: Here, question: Asked) -> Response:
    """The parent slab and the variety of the stone in photos or spectra files. Records nothing."""
    return answer(site.identifier.identify(*question))


def _send(site: Site, messages: Sequence[Message]) -> Response:
    stored = site.office.send(messages)
    return answer(Sent(OFFICE, [m.id for m in messages], stored), 200 if stored else 202)
