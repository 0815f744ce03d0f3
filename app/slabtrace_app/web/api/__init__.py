"""The REST API, under /api/v1. Each module's `router` is included by discovery."""

from fastapi import FastAPI

from slabtrace_app.web.routing import routers

PREFIX = "/api/v1"

_AT_THE_ROOT = ("documents", "monitoring")


def add_routes(app: FastAPI) -> None:
    for name, router in routers(__name__):
        if name in _AT_THE_ROOT:
            app.include_router(router, include_in_schema=False)
        else:
            app.include_router(router, prefix=PREFIX)
