"""The line as it is now, and what has gone wrong on it."""

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace.stock import Stock
from slabtrace_app.servers.state import OFFICE
from slabtrace_app.web import kin
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.rendering import page
from slabtrace_app.web.site import Here

router = APIRouter()

_ROWS = 48
_AT_A_STAGE = 4
_ALERTS, _ALERTS_READ = 3, 24


@router.get("/")
def line(request: Request, site: Here) -> Response:
    client, stations = site.client, site.plant.stages()
    stages = floor.stages(client, stations.values(), _AT_A_STAGE)
    health = client.health()
    # The office is this dashboard and `send`, and has no health to report.
    health.stations = [each for each in health.stations if each.name != OFFICE]
    alerts = floor.alerts(client, count=_ALERTS_READ)
    alerts.containers = alerts.containers[:_ALERTS]
    for each in stages:
        each.latest = kin.pictured(client, each.latest)
    return page(
        request,
        "line.html",
        health=health,
        stations=stations,
        stages=stages,
        alerts=alerts,
        families=kin.families(kin.pictured(client, alerts.slabs))[:_ALERTS],
        drifts=client.drifts(),
        stock=Stock(client).amount(),
    )


@router.get("/stage")
def stage(request: Request, site: Here, name: Text, start: Start = 0) -> Response:
    found = floor.at_stage(site.client, name, start, _ROWS)
    found.slabs = kin.pictured(site.client, found.slabs)
    return page(request, "stage.html", name=name, found=found, start=start, count=_ROWS)


@router.get("/alerts")
def alerts(request: Request, site: Here, start: Start = 0) -> Response:
    found = floor.alerts(site.client, start, _ROWS)
    families = kin.families(kin.pictured(site.client, found.slabs))
    return page(request, "alerts.html", alerts=found, families=families, start=start, count=_ROWS)


@router.get("/rejected")
def rejected(request: Request, site: Here, start: Start = 0) -> Response:
    entries, total = site.client.rejected(start, _ROWS), site.client.health().rejected
    return page(request, "rejected.html", entries=entries, total=total, start=start, count=_ROWS)
