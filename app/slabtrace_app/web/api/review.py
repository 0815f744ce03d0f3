"""API routes for the review queue, decisions and identification."""

from typing import Annotated

from fastapi import APIRouter, Response, UploadFile
from msgspec import Meta, Struct

from slabtrace import floor
from slabtrace.learning import DoubtedLabel
from slabtrace.messages import Retract, stamp
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.messages import Sent, publish
from slabtrace_app.web.api.schema import Count, Start, answer, body, gives
from slabtrace_app.web.routing import PHOTO_UPLOAD_BYTES, body_limit, changes_no_stock
from slabtrace_app.web.services import decisions
from slabtrace_app.web.services.decisions import DecisionRequest, Question
from slabtrace_app.web.services.uploads import Asked, Identification
from slabtrace_app.web.state import Operator, State
from slabtrace_app.web.views import qr_codes

router = APIRouter(tags=["Review"])

MOST_RETRACTED = 200


class Retraction(Struct, forbid_unknown_fields=True):
    """The IDs of messages from one station, as a trace lists them."""

    station: str
    messages: Annotated[list[str], Meta(min_length=1, max_length=MOST_RETRACTED)]


class DecisionResult(Sent):
    """`outcome` says in words what the slab's record holds now."""

    outcome: str


class Barcode(Struct):
    text: str


@router.get("/review", **gives(floor.Queue))
def review(app_state: State, start: Start = 0, count: Count = 50) -> Response:
    """The stone that waits for a person, oldest first."""
    return answer(floor.review(app_state.client, start, count))


@router.get("/doubts", **gives(list[DoubtedLabel]))
def doubts(app_state: State) -> Response:
    """The labels that the last retraining doubted."""
    return answer(app_state.client.doubts())


@router.post("/decisions", **gives(DecisionResult, takes=DecisionRequest, later=True))
def decide(
    app_state: State, who: Operator, asked: Annotated[DecisionRequest, body(DecisionRequest)]
) -> Response:
    """Settles a slab's variety, in the caller's name. Operators only."""
    result = decisions.decide(app_state.client, app_state.publisher, asked, who.name)
    if isinstance(result, Question):
        return answer(result, 409)
    sent = DecisionResult(OFFICE, [result.message_id], result.stored, result.text)
    return answer(sent, 200 if result.stored else 202)


@router.post("/retractions", **gives(Sent, takes=Retraction, later=True))
def retract(
    app_state: State, who: Operator, wrong: Annotated[Retraction, body(Retraction)]
) -> Response:
    """Takes a mis-scan back, in the caller's name. Operators only."""
    return publish(
        app_state,
        [Retract(**stamp(), station=wrong.station, message=m, by=who.name) for m in wrong.messages],
    )


@router.post("/identify", **gives(Identification))
@changes_no_stock
@body_limit(PHOTO_UPLOAD_BYTES)
def identify(app_state: State, question: Asked) -> Response:
    """The parent slab and the variety of the stone in photos or spectra files. Records nothing."""
    return answer(app_state.identifier.identify(*question))


@router.post("/barcodes", **gives(Barcode))
@changes_no_stock
@body_limit(PHOTO_UPLOAD_BYTES)
def read_barcode(file: UploadFile) -> Response:
    """The text of the label in a photo. Records nothing."""
    return answer(Barcode(qr_codes.scan_of(file.file.read())))
