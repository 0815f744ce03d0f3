"""The Connect page: downloads, and the API's reference."""

from fastapi import APIRouter, Request, Response

from slabtrace.mqtt import topics
from slabtrace_app.web.api.documents import openapi
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State

router = APIRouter()


@router.get("/connect")
def connect(request: Request, app_state: State) -> Response:
    paths = openapi(request.app)["paths"]
    return page(
        request, "connect.html", paths=paths, base=app_state.url.geturl(), topic=topics.EVENTS
    )
