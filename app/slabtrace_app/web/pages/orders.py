"""The pages of orders: the list, one order, a pick, and the documents to print."""

from collections import Counter
from datetime import UTC, datetime

from fastapi import APIRouter, Request, Response

from slabtrace import orders
from slabtrace.orders.order_progress import pieces_of
from slabtrace.orders.recalls import order_or_blank
from slabtrace.partial_records import partial_records
from slabtrace.scans import label_text
from slabtrace.shades.lots import natural_key
from slabtrace.storage import keys
from slabtrace_app.exports import documents
from slabtrace_app.web.api.orders import Ids, Load, shades_of
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.api.stock import Number, Word
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import dock_preview, lineage, lookup, qr_codes

router = APIRouter()

_ORDERS, _PIECES = 25, 48
_ORDERS_TO_OFFER = 50


@router.get("/orders")
def order_list(request: Request, app_state: State, start: Start = 0) -> Response:
    client = app_state.client
    return page(
        request,
        "orders/list.html",
        orders=[orders.progress(client, order) for order in client.orders(start, _ORDERS)],
        varieties=lookup.known_varieties(client).varieties,
        total=client.redis.zcard(keys.ORDER_IDS),
        start=start,
        count=_ORDERS,
    )


@router.get("/order")
def order(request: Request, app_state: State, id: Text, start: Start = 0) -> Response:
    client = app_state.client
    record = client.order(id)
    alerted = {alert.slab for alert in record.alerts}
    ids = sorted(pieces_of(record), key=lambda id_: (id_ not in alerted, natural_key(id_)))
    pieces = list(partial_records(client.redis, ids))
    loaded = {*record.packed, *record.shipped}
    crates = Counter((p.container, p.state) for p in pieces if p.container and p.id in loaded)
    return page(
        request,
        "orders/order.html",
        progress=orders.progress(client, record),
        limits=dock_preview.shade_limits(client, record, pieces),
        labs=sorted({piece.lab for piece in pieces if piece.lab}, reverse=True),
        pieces=lineage.pictured(client, client.records_of(ids[start : start + _PIECES])),
        crates=crates,
        alerted=alerted,
        varieties=lookup.known_varieties(client).varieties,
        total=len(ids),
        start=start,
        count=_PIECES,
    )


@router.get("/pick")
def pick(
    request: Request,
    app_state: State,
    exclude: Ids,
    variety: Word = None,
    area_m2: Number = None,
    thickness_mm: Number = None,
    finish: Word = None,
    order: Word = None,
    start: Start = 0,
) -> Response:
    client = app_state.client
    lot, shortage, match = None, None, shades_of(client, order)
    if variety and area_m2:
        try:
            lot = orders.pick(
                client, variety, area_m2, thickness_mm, finish, exclude=exclude, match=match
            )
        except orders.NotEnoughStock as error:
            shortage = str(error)
    ids = [piece.id for piece in lot.pieces] if lot else []
    asked = {"variety": variety, "area_m2": area_m2, "thickness_mm": thickness_mm}
    return page(
        request,
        "orders/pick.html",
        query=asked | {"finish": finish, "order": order, "exclude": exclude or None},
        lot=lot,
        ids=ids,
        shortage=shortage,
        is_matched=bool(match),
        pieces=lineage.pictured(client, client.records_of(ids[start : start + _PIECES])),
        terms=order_or_blank(client, order) if order else None,
        recent=client.orders(0, _ORDERS_TO_OFFER) if lot and not order else [],
        varieties=lookup.known_varieties(client).varieties,
        start=start,
        count=_PIECES,
    )


@router.get("/packing-list")
def packing_list(request: Request, load: Load, crate: Word = None) -> Response:
    query = {"crate" if crate else "order": load.name}
    return page(request, "orders/packing_list.html", load=load, query=query, now=datetime.now(UTC))


@router.get("/crate/label")
def crate_labels(
    request: Request, app_state: State, id: Word = None, order: Word = None
) -> Response:
    load = documents.consignment(app_state.client, order, id)
    codes = {
        crate.id: qr_codes.qr_svg(label_text("crate", crate.id))
        for crate in load.crates
        if crate.id
    }
    return page(request, "orders/crate_labels.html", load=load, codes=codes)
