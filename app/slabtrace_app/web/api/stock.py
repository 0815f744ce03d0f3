"""The stock, and all records as files."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BeforeValidator

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.stock import Filter, Groups, Pieces, Stock
from slabtrace.storage.indexes import Facet
from slabtrace_app.exports import FORMATS, records
from slabtrace_app.web.api.downloads import AnswerFormat, Bom, download, table_file
from slabtrace_app.web.api.schema import Count, Start, Text, answer, gives, no_stray_parameters
from slabtrace_app.web.state import State
from slabtrace_app.web.views import shades

router = APIRouter(tags=["Stock"], dependencies=[Depends(no_stray_parameters)])

_RECORDS_AT_ONCE = 500
# A form sends its empty fields too.
BLANK_IS_NONE = BeforeValidator(lambda text: text or None)

Number = Annotated[float | None, Query(gt=0, le=1e9), BLANK_IS_NONE]
Word = Annotated[str | None, Query(max_length=2 * limits.MAX_TEXT_LENGTH + 1), BLANK_IS_NONE]
_Name = Annotated[str | None, Query(description="Only this one; empty for pieces that have none")]


def _filter(
    app_state: State,
    variety: _Name = None,
    location: _Name = None,
    crate: str | None = None,
    thickness_mm: Number = None,
    finish: Word = None,
    block: Word = None,
    order: Word = None,
    attribute: Word = None,
) -> Filter:
    asked = Filter(
        variety=variety,
        location=location,
        crate=crate,
        thickness_mm=thickness_mm,
        finish=finish,
        block=block,
        order=order,
        attribute=attribute,
    )
    return Stock(app_state.client, asked).within


def _shade_filter(
    any_variety: bool = False,
    siblings: Annotated[bool, Query(description="Also the other pieces of its parent")] = False,
    finish: Word = None,
    thickness_mm: Number = None,
    length_mm: Number = None,
    width_mm: Number = None,
) -> shades.ShadeFilter:
    return shades.ShadeFilter(any_variety, siblings, finish, thickness_mm, length_mm, width_mm)


Within = Annotated[Filter, Depends(_filter)]
Among = Annotated[shades.ShadeFilter, Depends(_shade_filter)]


@router.get("/stock", **gives(Groups))
def stock(
    app_state: State, within: Within, by: Facet = "variety", start: Start = 0, count: Count = 50
) -> Response:
    """Pieces and m² by variety, location or crate, largest first."""
    return answer(Stock(app_state.client, within).by(by, start, count))


@router.get("/stock/pieces", **gives(Pieces))
def pieces(
    app_state: State,
    within: Within,
    start: Start = 0,
    count: Count = 50,
    format: AnswerFormat = "json",
    bom: Bom = False,
) -> Response:
    """The records of the pieces in stock, with their total. As a file, all of them."""
    client = app_state.client
    if format == "json":
        return answer(Stock(client, within).pieces(start, count))
    ids = [record.id for record in Stock(client, within).partial_records()]
    pages = (ids[at : at + _RECORDS_AT_ONCE] for at in range(0, len(ids), _RECORDS_AT_ONCE))
    whole = (record for page in pages for record in client.records_of(page))
    return table_file(records.table(whole, "stock"), format, bom=bom)


@router.get("/stock/shades", **gives(list[shades.Shade]))
def similar_shades(
    app_state: State, slab: Text, among: Among, start: Start = 0, count: Count = 24
) -> Response:
    """The pieces in stock that are nearest to a slab's shade, by CIEDE2000."""
    client = app_state.client
    return answer(shades.like(client, client.record(slab), among, start, count))


@router.get(
    "/export",
    response_class=StreamingResponse,
    responses={200: {"content": {each.media_type: {} for each in FORMATS.values()}}},
)
def export(
    app_state: State,
    format: Annotated[str, Query(json_schema_extra={"enum": list(FORMATS)})] = "jsonl",
    bom: Bom = False,
) -> Response:
    """Every record as CSV, xlsx or JSON Lines, or every event as GS1 EPCIS 2.0."""
    if format not in FORMATS:
        raise BadInput(f"there is no format {format!r:.40}; there are {', '.join(FORMATS)}")
    media_type, write = FORMATS[format]
    name = f"slabtrace.{format}" + ".json" * (format == "epcis")
    return download(write(app_state.client), media_type, name, bom=bom)
