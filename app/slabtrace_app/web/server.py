"""Puts the dashboard together, and serves it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from slabtrace.plant import Plant
from slabtrace_app.servers.network import require_free
from slabtrace_app.web import api, pages
from slabtrace_app.web.failures import explain_errors
from slabtrace_app.web.guard import Guard
from slabtrace_app.web.site import Site
from slabtrace_stream.vitals import Vitals


def create_app(site: Site) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        site.bell.start()
        site.office.start()
        with Vitals(site.client.redis, "dashboard", ["dashboard"]) as vitals:
            vitals.set_connected(True)
            yield
        site.office.close()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(
        title="Slabtrace", version=version("slabtrace"), openapi_url=None, lifespan=lifespan
    )
    app.state.site = site
    app.add_middleware(Guard, site=site)
    explain_errors(app)
    api.add_routes(app)
    pages.add_routes(app)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    return app


class Dashboard(uvicorn.Server):
    """`run` serves until a signal comes, or `should_exit` is set."""

    def __init__(self, plant: Plant) -> None:
        self.site = site = Site(plant)
        host, port = site.servers.http_listen, site.url.port or 8080
        require_free("http", host, port)
        config = uvicorn.Config(
            create_app(site),
            host=host,
            port=port,
            ssl_certfile=site.servers.http_certificate,
            ws="none",
            log_config=None,
            access_log=False,  # it would hold the keys of sign-in links
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.site.bell.close()  # ends the event streams, which would otherwise be waited for
        await super().shutdown(sockets)
