"""Downloads, and the API's reference for those who build on it."""

from fastapi import APIRouter, Request, Response

from slabtrace import topics
from slabtrace_app.web.api.documents import openapi
from slabtrace_app.web.rendering import page
from slabtrace_app.web.site import Here

router = APIRouter()


@router.get("/connect")
def connect(request: Request, site: Here) -> Response:
    paths = openapi(request.app)["paths"]
    return page(request, "connect.html", paths=paths, base=site.url.geturl(), topic=topics.EVENTS)
