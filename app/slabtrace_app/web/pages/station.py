"""The page that makes a phone a station."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from slabtrace.stock import Stock
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import Operator, State
from slabtrace_app.web.views import lookup

router = APIRouter()

_STATIC = Path(__file__).parent.parent / "static"
_LOCATIONS, _ORDERS = 200, 50
_FILES = [
    "/station",
    *(f"/static/{p.relative_to(_STATIC).as_posix()}" for p in sorted(_STATIC.rglob("*.*"))),
]


@router.get("/station")
def station(request: Request, app_state: State, _who: Operator) -> Response:
    client = app_state.client
    return page(
        request,
        "station.html",
        files=_FILES,
        varieties=lookup.known_varieties(client).varieties,
        locations=sorted(Stock(client).names("location", _LOCATIONS)),
        orders=client.orders(0, _ORDERS),
    )


@router.get("/station-worker.js")
def service_worker() -> Response:
    """A service worker controls only the paths below its own folder."""
    return FileResponse(_STATIC / "station" / "worker.js", media_type="text/javascript")
