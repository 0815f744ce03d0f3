"""The line as it is now, and what has gone wrong on it."""

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace.stock import Stock
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.rendering import page
from slabtrace_app.web.site import Here

router = APIRouter()

_ROWS = 50


@router.get("/")
def line(request: Request, site: Here) -> Response:
    stations = site.plant.stages()
    return page(
        request,
        "line.html",
        health=site.client.health(),
        stations=stations,
        stages=floor.stages(site.client, stations.values(), count=4),
        alerts=floor.alerts(site.client, count=5),
        drifts=site.client.drifts(),
        stock=Stock(site.client).amount(),
    )


@router.get("/alerts")
def alerts(request: Request, site: Here, start: Start = 0) -> Response:
    found = floor.alerts(site.client, start, _ROWS)
    return page(request, "alerts.html", alerts=found, start=start, count=_ROWS)


@router.get("/rejected")
def rejected(request: Request, site: Here, start: Start = 0) -> Response:
    entries, total = site.client.rejected(start, _ROWS), site.client.health().rejected
    return page(request, "rejected.html", entries=entries, total=total, start=start, count=_ROWS)
