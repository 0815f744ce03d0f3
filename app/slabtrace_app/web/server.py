"""Builds the FastAPI application, and serves it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from slabtrace.config.plant import Plant
from slabtrace_app.servers.setup.network import require_free
from slabtrace_app.web import api, pages
from slabtrace_app.web.auth.middleware import AccessMiddleware, check_route_rules
from slabtrace_app.web.errors import add_error_handlers
from slabtrace_app.web.state import AppState
from slabtrace_stream.operations.heartbeat import HeartbeatReporter


def create_app(app_state: AppState) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        app_state.notifier.start()
        app_state.publisher.start()
        app_state.search.start()
        with HeartbeatReporter(app_state.client.redis, "dashboard", ["dashboard"]) as reporter:
            reporter.set_connected(True)
            yield
        app_state.publisher.close()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="Slabtrace",
        version=version("slabtrace"),
        openapi_url=None,
        lifespan=lifespan,
        dependencies=[Depends(check_route_rules)],
    )
    app.state.app_state = app_state
    app.add_middleware(AccessMiddleware, app_state=app_state)
    add_error_handlers(app)
    api.add_routes(app)
    pages.add_routes(app)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    return app


class Dashboard(uvicorn.Server):
    """`run` serves until a signal comes, or `should_exit` is set."""

    def __init__(self, plant: Plant) -> None:
        self.app_state = app_state = AppState(plant)
        host, port = app_state.servers.http_listen, app_state.url.port or 8080
        require_free("http", host, port)
        config = uvicorn.Config(
            create_app(app_state),
            host=host,
            port=port,
            ssl_certfile=app_state.servers.http_certificate,
            ws="none",
            log_config=None,
            access_log=False,  # it would hold the keys of sign-in links
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.app_state.notifier.close()  # else shutdown would wait for the event streams
        await super().shutdown(sockets)
