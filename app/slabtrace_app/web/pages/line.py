"""The pages of the line, a stage, the open alerts and the rejected messages."""

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace.stock import Stock
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.schema import Start, Text
from slabtrace_app.web.rendering import last_full_start, page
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
    start = last_full_start(start, _ROWS, floor.at_stage(app_state.client, name, 0, 1).total)
    found = floor.at_stage(app_state.client, name, start, _ROWS)
    found.slabs = lineage.pictured(app_state.client, found.slabs)
    return page(request, "stage.html", name=name, found=found, start=start, count=_ROWS)


@router.get("/alerts")
def alerts(request: Request, app_state: State, start: Start = 0) -> Response:
    totals = floor.alerts(app_state.client, 0, 1)
    start = last_full_start(start, _ROWS, max(totals.total_slabs, totals.total_containers))
    found = floor.alerts(app_state.client, start, _ROWS)
    families = lineage.families(lineage.pictured(app_state.client, found.slabs))
    return page(request, "alerts.html", alerts=found, families=families, start=start, count=_ROWS)


@router.get("/rejected")
def rejected(
    request: Request, app_state: State, station: str | None = None, start: Start = 0
) -> Response:
    health = app_state.client.health()
    own = (each.rejected for each in health.stations if each.name == station)
    total = health.rejected if station is None else next(own, 0)
    start = last_full_start(start, _ROWS, total)
    entries = app_state.client.rejected(start, _ROWS, station)
    values = {"entries": entries, "station": station, "total": total}
    return page(request, "rejected.html", start=start, count=_ROWS, **values)
