"""The REST API, under /api/v1."""

from fastapi import FastAPI

from slabtrace_app.web.api import documents, events, models, monitoring, records, review, stock

PREFIX = "/api/v1"


def add_routes(app: FastAPI) -> None:
    for module in (records, stock, review, models, events):
        app.include_router(module.router, prefix=PREFIX)
    for module in (documents, monitoring):
        app.include_router(module.router, include_in_schema=False)
