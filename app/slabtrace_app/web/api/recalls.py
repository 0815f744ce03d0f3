"""Recalls, and the hold of what remains."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response
from msgspec import Struct

from slabtrace import orders
from slabtrace.errors import BadInput
from slabtrace.orders.recalls import Scope
from slabtrace_app.exports import documents
from slabtrace_app.web.api.downloads import AnswerFormat, Bom, json_or_file
from slabtrace_app.web.api.messages import Sent, publish
from slabtrace_app.web.api.schema import Text, body, gives, no_stray_parameters
from slabtrace_app.web.state import Operator, State

router = APIRouter(tags=["Orders"], dependencies=[Depends(no_stray_parameters)])


class RecallHold(Struct, forbid_unknown_fields=True):
    id: str
    scope: Scope | None = None
    reason: str | None = None


@router.get("/recall", **gives(orders.Recall))
def recall(
    app_state: State,
    id: Text,
    scope: Scope | None = None,
    format: AnswerFormat = "json",
    bom: Bom = False,
) -> Response:
    """All the stone of a block, slab, piece, order or crate, and where it went."""
    found = orders.recall(app_state.client, id, scope)
    return json_or_file(found, documents.recall_table(found), format, found.id, bom=bom)


@router.post("/recall/hold", **gives(Sent, takes=RecallHold, later=True))
def hold(
    app_state: State, who: Operator, asked: Annotated[RecallHold, body(RecallHold)]
) -> Response:
    """Holds what remains of a recall. Operators only."""
    found = orders.recall(app_state.client, asked.id, asked.scope)
    if not (holds := found.holds(who.name, asked.reason)):
        raise BadInput(f"nothing of {found.id} is left to hold")
    return publish(app_state, holds)
