"""The line as it is now, and what has gone wrong on it."""

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace.stock import Stock
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import lineage

router = APIRouter()

_ROWS = 48
_AT_A_STAGE = 4
_ALERTS, _ALERTS_READ = 3, 24


@router.get("/")
def line(request: Request, app_state: State) -> Response:
    client, stations = app_state.client, app_state.plant.stages()
    stages = floor.stages(client, stations.values(), _AT_A_STAGE)
    health = client.health()
    # The office is this dashboard and `send`, and has no health to report.
    health.stations = [each for each in health.stations if each.name != OFFICE]
    alerts = floor.alerts(client, count=_ALERTS_READ)
    alerts.containers = alerts.containers[:_ALERTS]
    for each in stages:
        each.latest = lineage.pictured(client, each.latest)
    return page(
        request,
        "line.html",
        health=health,
        stations=stations,
        stages=stages,
        alerts=alerts,
        families=lineage.families(lineage.pictured(client, alerts.slabs))[:_ALERTS],
        drifts=client.drifts(),
        stock=Stock(client).amount(),
    )


@router.get("/stage")
def stage(request: Request, app_state: State, name: Text, start: Start = 0) -> Response:
    found = floor.at_stage(app_state.client, name, start, _ROWS)
    found.slabs = lineage.pictured(app_state.client, found.slabs)
    return page(request, "stage.html", name=name, found=found, start=start, count=_ROWS)


@router.get("/alerts")
def alerts(request: Request, app_state: State, start: Start = 0) -> Response:
    found = floor.alerts(app_state.client, start, _ROWS)
    families = lineage.families(lineage.pictured(app_state.client, found.slabs))
    return page(request, "alerts.html", alerts=found, families=families, start=start, count=_ROWS)


@router.get("/rejected")
def rejected(request: Request, app_state: State, start: Start = 0) -> Response:
    entries, total = app_state.client.rejected(start, _ROWS), app_state.client.health().rejected
    return page(request, "rejected.html", entries=entries, total=total, start=start, count=_ROWS)
