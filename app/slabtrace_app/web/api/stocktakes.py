"""A location's latest count beside the records."""

from fastapi import APIRouter, Depends, Response

from slabtrace.stocktake import Stocktake, stocktake
from slabtrace_app.exports import documents
from slabtrace_app.web.api.downloads import AnswerFormat, Bom, json_or_file
from slabtrace_app.web.api.schema import Text, gives, no_stray_parameters
from slabtrace_app.web.state import State

router = APIRouter(tags=["Orders"], dependencies=[Depends(no_stray_parameters)])


@router.get("/stocktake", **gives(Stocktake))
def compare_count(
    app_state: State, location: Text, format: AnswerFormat = "json", bom: Bom = False
) -> Response:
    """What a location's latest count found missing, misplaced or unexpected."""
    found = stocktake(app_state.client, location)
    table = documents.stocktake_table(found)
    return json_or_file(found, table, format, found.location, bom=bom)
