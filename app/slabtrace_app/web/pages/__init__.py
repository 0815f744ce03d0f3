"""The HTML pages. Each module's `router` is included by discovery."""

from fastapi import FastAPI

from slabtrace_app.web.routing import routers


def add_routes(app: FastAPI) -> None:
    for _, router in routers(__name__):
        app.include_router(router, include_in_schema=False)
