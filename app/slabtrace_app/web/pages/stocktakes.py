"""The stocktake pages."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response

from slabtrace.errors import NotFound
from slabtrace.names import name_key
from slabtrace.shades.lots import natural_key
from slabtrace.stock import Stock
from slabtrace.stocktake import latest_counts, stocktake
from slabtrace_app.web.api.stock import Word
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State

router = APIRouter()

_LOCATIONS, _DIFFERENCES = 500, 200


@router.get("/stocktake")
def stocktakes(request: Request, app_state: State, location: Word = None) -> Response:
    client = app_state.client
    if location is not None:
        found = None
        with suppress(NotFound):
            found = stocktake(client, location)
        name = found.location if found else location
        return page(request, "orders/stocktake.html", location=name, found=found, most=_DIFFERENCES)
    counts = latest_counts(client)
    places = {name_key(count.location): (count.location, 0) for _, count in counts.values()}
    in_stock = Stock(client).names("location", _LOCATIONS)
    places |= {name_key(name): (name, pieces) for name, pieces in in_stock.items() if name}
    rows = [
        (name, pieces, counts[key][0].time if key in counts else None)
        for key, (name, pieces) in sorted(places.items(), key=lambda each: natural_key(each[0]))
    ]
    return page(request, "orders/stocktakes.html", rows=rows, unplaced=in_stock.get("", 0))
