"""Turns errors into HTTP responses: JSON for the API, and a page for people."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from slabtrace.errors import BadInput, EventsExpired, NotFound, SlabtraceError, Unavailable
from slabtrace.storage.connection import LINK_ERRORS
from slabtrace_app.web.auth.accounts import TooManyTries
from slabtrace_app.web.rendering import page

_STATUSES: dict[type[Exception], int] = {
    BadInput: 400,
    NotFound: 404,
    EventsExpired: 410,
    TooManyTries: 429,
    Unavailable: 503,
    **dict.fromkeys(LINK_ERRORS, 503),
    SlabtraceError: 500,
}


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/metrics", "/healthz")))


def wants_json(request: Request) -> bool:
    """A browser that follows a link into the API, as for a download, asks for HTML."""
    return is_api(request) and "text/html" not in request.headers.get("accept", "")


def failure(request: Request, status: int, reason: str) -> Response:
    if wants_json(request):
        return JSONResponse({"error": reason}, status)
    return page(request, "error.html", status, reason=reason)


def add_error_handlers(app: FastAPI) -> None:
    for kind in (*_STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explained)


def _explained(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return failure(request, error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        faults = (f"`{fault['loc'][-1]}`: {fault['msg']}" for fault in error.errors())
        return failure(request, 400, "; ".join(faults))
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return failure(request, status, str(error))
