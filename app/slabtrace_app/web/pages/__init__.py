"""The pages for people."""

from fastapi import FastAPI

from slabtrace_app.web.pages import connect, labels, line, review, sessions, slabs, stock


def add_routes(app: FastAPI) -> None:
    for module in (sessions, line, slabs, stock, review, labels, connect):
        app.include_router(module.router, include_in_schema=False)
