"""The stock, and all records as files."""

from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from slabtrace.errors import BadInput
from slabtrace.stock import Filter, Groups, Pieces, Stock
from slabtrace.storage.indexes import Facet
from slabtrace_app.exports import FORMATS
from slabtrace_app.web.api.schema import Count, Start, Text, answer, gives, no_stray_parameters
from slabtrace_app.web.state import State
from slabtrace_app.web.views import lookup, shades

router = APIRouter(tags=["Stock"], dependencies=[Depends(no_stray_parameters)])

_Name = Annotated[str | None, Query(description="Only this one; empty for pieces that have none")]


def _filter(
    app_state: State, variety: _Name = None, location: _Name = None, crate: str | None = None
) -> Filter:
    variety = variety and lookup.as_spelt_in_stock(app_state.client, variety)
    return Filter(variety=variety, location=location, crate=crate)


Within = Annotated[Filter, Depends(_filter)]


@router.get("/stock", **gives(Groups))
def stock(
    app_state: State, within: Within, by: Facet = "variety", start: Start = 0, count: Count = 50
) -> Response:
    """Pieces and m² by variety, location or crate, largest first."""
    return answer(Stock(app_state.client, within).by(by, start, count))


@router.get("/stock/pieces", **gives(Pieces))
def pieces(app_state: State, within: Within, start: Start = 0, count: Count = 50) -> Response:
    """The records of the pieces in stock, with their total."""
    return answer(Stock(app_state.client, within).pieces(start, count))


@router.get("/stock/shades", **gives(list[shades.Shade]))
def similar_shades(
    app_state: State, slab: Text, any_variety: bool = False, count: Count = 24
) -> Response:
    """The pieces in stock that are nearest to a slab's shade, by CIEDE2000."""
    client = app_state.client
    return answer(shades.like(client, client.record(slab), count, any_variety=any_variety))


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {each.media_type: {} for each in FORMATS.values()}}},
)
def export(
    app_state: State,
    format: Annotated[str, Query(json_schema_extra={"enum": list(FORMATS)})] = "jsonl",
    bom: Annotated[bool, Query(description="Start with a byte order mark, for Excel")] = False,
) -> Response:
    """Every record as CSV or JSON Lines, or every event as GS1 EPCIS 2.0."""
    if format not in FORMATS:
        raise BadInput(f"there is no format {format!r:.40}; there are {', '.join(FORMATS)}")
    media_type, write = FORMATS[format]
    name = f"slabtrace.{format}" + ".json" * (format == "epcis")
    return StreamingResponse(
        chain(["\ufeff"] * bom, write(app_state.client)),
        media_type=media_type,
        headers={"content-disposition": f'attachment; filename="{name}"'},
    )
