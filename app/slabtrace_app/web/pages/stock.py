"""The stock, by variety, location, crate and shade."""

from collections import Counter
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from msgspec.structs import asdict

from slabtrace.stock import Stock
from slabtrace.storage.indexes import Facet
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.api.stock import Among, Within
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import lineage, samples, shades

router = APIRouter()

_A_PAGE = {"variety": 48, "piece": 48, "location": 25, "crate": 20}
# Search finds any other by its name.
_IN_A_MENU: dict[Facet, int] = {"variety": 500, "location": 60}
_SHADES = 24


@router.get("/stock")
def stock(
    request: Request,
    app_state: State,
    within: Within,
    by: Facet | Literal["piece"] = "variety",
    start: Start = 0,
) -> Response:
    client, count = app_state.client, _A_PAGE[by]
    found = Stock(client, within)
    amount = found.amount()
    shown: dict[str, Any]
    if by == "piece":
        shown = {
            "total": amount.pieces,
            "slabs": lineage.pictured(client, found.records(start, count)),
        }
    else:
        shown = asdict(found.by(by, start, count))
    if by == "variety":
        shown["faces"] = samples.representatives(
            client, found, (group.name for group in shown["groups"])
        )
        shown["disputed"] = (
            app_state.mismatches.by_variety(within)
            if within.is_indexed
            else Counter(r.variety or "" for r in found.partial_records() if r.status == "mismatch")
        )
    menus = {
        facet: sorted(Stock(client, within.narrowed(facet, None)).names(facet, most))
        for facet, most in _IN_A_MENU.items()
    }
    values = {"within": asdict(within), "by": by, "amount": amount, "menus": menus}
    return page(request, "stock.html", start=start, count=count, **values, **shown)


@router.get("/shades")
def similar_shades(
    request: Request, app_state: State, id: Text, among: Among, start: Start = 0
) -> Response:
    client = app_state.client
    slab = client.record(id)
    found = shades.like(client, slab, among, start, _SHADES + 1)
    gaps = {shade.slab.id: shade.delta_e for shade in found}
    return page(
        request,
        "shades.html",
        slab=slab,
        matches=lineage.pictured(client, (shade.slab for shade in found[:_SHADES])),
        gaps=gaps,
        query={"id": slab.id} | {name: value for name, value in among._asdict().items() if value},
        among=among,
        start=start,
        count=_SHADES,
        has_more=len(found) > _SHADES,
    )
