"""Slabs, containers and the state of the line."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from slabtrace import floor
from slabtrace.health import Health
from slabtrace.records import Container, Record, Rejected
from slabtrace.trace import Trace
from slabtrace_app.web import photos
from slabtrace_app.web.api.schema import Count, Start, Text, answer, gives
from slabtrace_app.web.site import Here

router = APIRouter(tags=["Records"])


@router.get("/search", **gives(floor.Hits))
def search(site: Here, q: Text, count: Count = 50) -> Response:
    """The slabs and containers whose IDs start with `q`."""
    return answer(floor.search(site.client, q, count))


@router.get("/slabs/{id:path}", **gives(Record))
def slab(site: Here, id: str) -> Response:
    """The record of a block, slab or piece."""
    return answer(site.client.record(id))


@router.get("/traces/{id:path}", **gives(Trace))
def trace(site: Here, id: str) -> Response:
    """A slab's history, ancestors and pieces."""
    return answer(site.client.trace(id))


@router.get("/containers/{id:path}", **gives(Container))
def container(site: Here, id: str) -> Response:
    """A crate or bundle, with what it holds now."""
    return answer(site.client.container(id))


@router.get(
    "/photos/{name}", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
def photo(site: Here, name: str, side: Annotated[int, Query(ge=16, le=4096)] = 1600) -> Response:
    """A record's `photo` as an upright sRGB JPEG, with no side longer than `side` pixels."""
    headers = {"cache-control": "private, max-age=86400, immutable"}
    return Response(photos.stored_jpeg(site.store, name, side), 200, headers, "image/jpeg")


@router.get("/stages", **gives(list[floor.Stage]))
def stages(site: Here, count: Count = 6) -> Response:
    """Each stage with its stock, and the pieces that came to it last."""
    return answer(floor.stages(site.client, site.plant.stages().values(), count))


@router.get("/alerts", **gives(floor.Alerts))
def alerts(site: Here, start: Start = 0, count: Count = 50) -> Response:
    """The slabs and containers with open alerts."""
    return answer(floor.alerts(site.client, start, count))


@router.get("/health", **gives(Health))
def health(site: Here) -> Response:
    """The server's processes, and each station with its backlog."""
    return answer(site.client.health())


@router.get("/rejected", **gives(list[Rejected]))
def rejected(site: Here, start: Start = 0, count: Count = 50) -> Response:
    """The messages that were set aside, with their reasons, newest first."""
    return answer(site.client.rejected(start, count))
