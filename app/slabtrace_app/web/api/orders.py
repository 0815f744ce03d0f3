"""Orders, picks, reservations, the check at the dock, and an order's documents."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import JSONResponse

from slabtrace import limits, orders
from slabtrace.client import Client
from slabtrace.errors import BadInput, NotFound
from slabtrace.names import normalise_id
from slabtrace.orders.order_progress import pieces_of
from slabtrace.orders.recalls import order_or_blank
from slabtrace.partial_records import partial_records
from slabtrace.records import Alert, Lab
from slabtrace_app.exports import documents
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.downloads import Bom, FileFormat, download, table_file
from slabtrace_app.web.api.messages import Sent
from slabtrace_app.web.api.schema import (
    Count,
    Start,
    Text,
    answer,
    body,
    gives,
    no_stray_parameters,
)
from slabtrace_app.web.api.stock import Number, Word
from slabtrace_app.web.routing import body_limit
from slabtrace_app.web.services import reservations
from slabtrace_app.web.services.reservations import LotReservation, LotTaken
from slabtrace_app.web.state import Operator, State
from slabtrace_app.web.views import dock_preview, origin

router = APIRouter(tags=["Orders"], dependencies=[Depends(no_stray_parameters)])

Ids = Annotated[list[str], Query(default_factory=list, max_length=500)]


def _consignment(app_state: State, order: Word = None, crate: Word = None) -> documents.Consignment:
    return documents.consignment(app_state.client, order, crate)


Load = Annotated[documents.Consignment, Depends(_consignment)]


@router.get("/orders", **gives(list[orders.OrderProgress]))
def list_orders(app_state: State, start: Start = 0, count: Count = 50) -> Response:
    """The orders with their totals, the most recently changed first."""
    client = app_state.client
    return answer([orders.progress(client, order) for order in client.orders(start, count)])


@router.get("/orders/{id:path}", **gives(orders.OrderProgress))
def order(app_state: State, id: str) -> Response:
    """What an order asks for, what is reserved, packed and shipped, and the spread of its shade."""
    return answer(orders.progress(app_state.client, app_state.client.order(id)))


@router.get("/pick", **gives(orders.Lot))
def pick(
    app_state: State,
    variety: Text,
    area_m2: Annotated[float, Query(gt=0, le=1e9)],
    exclude: Ids,
    thickness_mm: Number = None,
    finish: Word = None,
    order: Word = None,
) -> Response:
    """The free stock that covers an area in the closest shade, and near what `order` has so far."""
    client = app_state.client
    match = shades_of(client, order)
    lot = orders.pick(client, variety, area_m2, thickness_mm, finish, exclude=exclude, match=match)
    return answer(lot)


def shades_of(client: Client, order: str | None) -> set[Lab]:
    ids = pieces_of(order_or_blank(client, order)) if order else []
    return {record.lab for record in partial_records(client.redis, ids) if record.lab}


@router.post("/reservations", **gives(Sent, takes=LotReservation, later=True))
@body_limit(limits.MAX_JSON_BYTES)
def reserve(
    app_state: State, who: Operator, asked: Annotated[LotReservation, body(LotReservation)]
) -> Response:
    """Reserves all of the slabs, or with status 409 none. Operators only."""
    try:
        sent, stored = reservations.reserve(app_state.client, app_state.publisher, asked, who.name)
    except LotTaken as error:
        return JSONResponse({"error": str(error)}, 409)
    return answer(Sent(OFFICE, [message.id for message in sent], stored), 200 if stored else 202)


@router.get("/dock", **gives(list[Alert]))
def dock(app_state: State, slab: Ids, crate: Word = None, order: Word = None) -> Response:
    """The alerts that packing or shipping these slabs, or else this crate, would raise."""
    client = app_state.client
    if not (slab or crate):
        raise BadInput("give a `slab` or a `crate` to check")
    if crate and not slab:
        client.container(crate)
    known = {record.id for record in client.records_of(slab)}
    if unknown := [id_ for id_ in slab if normalise_id(id_) not in known]:
        raise NotFound(f"no stone has the ID {unknown[0]!r}")
    return answer(dock_preview.preview(client, slab, crate, order))


@router.get("/packing-list", response_class=Response)
def packing_list(load: Load, format: FileFormat = "csv", bom: Bom = False) -> Response:
    """The packed and shipped pieces of an order, or a crate's latest load, as a table."""
    return table_file(documents.packing_table(load), format, load.name, bom=bom)


@router.get("/origin", response_class=Response)
def record_of_origin(app_state: State, load: Load) -> Response:
    """One HTML file that shows each piece of an order or crate on its slab's photo."""
    html = origin.record_of_origin(app_state.client, app_state.store, load, app_state.simulated)
    return download([html.encode()], "text/html", f"origin-{load.name[:80]}.html")
