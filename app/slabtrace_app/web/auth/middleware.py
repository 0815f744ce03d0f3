"""Checks each request's sign-in, role, origin and size before its body is read."""

from urllib.parse import urlencode, urlsplit

from anyio import to_thread
from fastapi import HTTPException, Request
from fastapi.responses import RedirectResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slabtrace.storage.connection import LINK_ERRORS
from slabtrace_app.web import routing
from slabtrace_app.web.errors import failure, is_api, wants_json
from slabtrace_app.web.state import AppState, require_operator

# These hold no plant data. All else needs a sign-in, whatever routes are added.
_OPEN = frozenset(
    {
        "/signin",
        "/phone/start",
        "/phone/plant.crt",
        "/station-worker.js",
        "/healthz",
        "/openapi.json",
        "/asyncapi.json",
    }
)

_HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data: blob:; worker-src 'self' blob:; "
        "style-src-attr 'unsafe-inline'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
}


class AccessMiddleware:
    def __init__(self, app: ASGIApp, app_state: AppState) -> None:
        self._app = app
        self._app_state = app_state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.account = None
        is_static = scope["path"].startswith("/static/")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("cache-control", "no-cache" if is_static else "no-store")
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = None if is_static else await self._refusal(request)
        return await (refusal or self._app)(scope, _limited(receive, request), send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        if request.scope["path"] not in _OPEN:
            try:
                request.state.account = await to_thread.run_sync(self._app_state.caller, request)
            except LINK_ERRORS:
                return failure(request, 503, "cannot reach Redis; is the plant up?")
            if request.state.account is None:
                return _sign_in_first(request)
        if request.method not in ("GET", "HEAD") and not _is_from_here(request):
            return failure(request, 403, "a write must come from this dashboard's own pages")
        return None


def _sign_in_first(request: Request) -> Response:
    if wants_json(request):
        response = failure(request, 401, "sign in, or send `Authorization: Bearer TOKEN`")
        response.headers["www-authenticate"] = "Bearer"
        return response
    target = request.url.path + f"?{request.url.query}" * bool(request.url.query)
    if is_api(request):  # a download: the person goes back to the page that offered it
        target = (
            urlsplit(request.headers.get("referer", "/"))._replace(scheme="", netloc="").geturl()
        )
    wanted = request.method == "GET" and target != "/"
    return RedirectResponse("/signin" + f"?{urlencode({'next': target})}" * wanted, 303)


def _is_from_here(request: Request) -> bool:
    """A page can forge neither header. SameSite is not enough: another port is the same site."""
    if fetch_site := request.headers.get("sec-fetch-site"):
        return fetch_site == "same-origin"
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    # No browser sent it, or one too old to say from where: only a cookie would then be a risk.
    return request.state.account is None or has_token(request)


def has_token(request: Request) -> bool:
    return request.headers.get("authorization", "").lower().startswith("bearer ")


async def check_route_rules(request: Request) -> None:
    """Applies the matched route's role and body limit. It is a dependency of every route."""
    if request.method in ("GET", "HEAD"):
        return
    if request.state.account and not routing.is_open_to_viewers(request.scope.get("endpoint")):
        await require_operator(request)
    _check_size(request, int(request.headers.get("content-length", 0)))


def _limited(receive: Receive, request: Request) -> Receive:
    """FastAPI reads a form before any dependency runs, and a chunked body states no length."""
    seen = 0

    async def counted() -> Message:
        nonlocal seen
        if not seen:
            await check_route_rules(request)
        message = await receive()
        seen += len(message.get("body", b""))
        _check_size(request, seen)
        return message

    return counted


def _check_size(request: Request, size_bytes: int) -> None:
    if size_bytes > (limit := routing.body_limit_of(request.scope.get("endpoint"))):
        raise HTTPException(413, f"the request is too large: the limit is {limit:,} bytes")
