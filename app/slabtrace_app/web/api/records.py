"""API routes for slabs, containers and the state of the line."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from slabtrace import floor
from slabtrace.health import Health
from slabtrace.records import Container, Record, Rejected
from slabtrace.trace import Trace
from slabtrace_app.web.api.schema import Count, Start, Text, answer, gives
from slabtrace_app.web.services.search import SearchHits
from slabtrace_app.web.state import State
from slabtrace_app.web.views import photos

router = APIRouter(tags=["Records"])


@router.get("/search", **gives(SearchHits))
def search(app_state: State, q: Text, count: Count = 50) -> Response:
    """The slabs, containers and orders with `q` in their IDs. Those that start with it lead."""
    return answer(app_state.search.find(q, count))


@router.get("/slabs/{id:path}", **gives(Record))
def slab(app_state: State, id: str) -> Response:
    """The record of a block, slab or piece."""
    return answer(app_state.client.record(id))


@router.get("/traces/{id:path}", **gives(Trace))
def trace(app_state: State, id: str) -> Response:
    """A slab's history, ancestors and pieces."""
    return answer(app_state.client.trace(id))


@router.get("/containers/{id:path}", **gives(Container))
def container(app_state: State, id: str) -> Response:
    """A crate or bundle, with what it holds now."""
    return answer(app_state.client.container(id))


@router.get(
    "/photos/{name}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def photo(
    app_state: State, name: str, side: Annotated[int, Query(ge=16, le=4096)] = 1600
) -> Response:
    """A record's `photo` as an upright sRGB JPEG, with no side longer than `side` pixels."""
    headers = {"cache-control": "private, max-age=86400, immutable"}
    return Response(photos.stored_jpeg(app_state.store, name, side), 200, headers, "image/jpeg")


@router.get("/stages", **gives(list[floor.Stage]))
def stages(app_state: State, count: Count = 6) -> Response:
    """Each stage with its stock, and the pieces that came to it last."""
    return answer(floor.stages(app_state.client, app_state.plant.stages().values(), count))


@router.get("/alerts", **gives(floor.Alerts))
def alerts(app_state: State, start: Start = 0, count: Count = 50) -> Response:
    """The slabs and containers with open alerts."""
    return answer(floor.alerts(app_state.client, start, count))


@router.get("/health", **gives(Health))
def health(app_state: State) -> Response:
    """The server's processes, and each station with its backlog."""
    return answer(app_state.client.health())


@router.get("/rejected", **gives(list[Rejected]))
def rejected(app_state: State, start: Start = 0, count: Count = 50) -> Response:
    """The messages that were set aside, with their reasons, newest first."""
    return answer(app_state.client.rejected(start, count))
