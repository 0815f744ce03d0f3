"""The pages for people."""

from fastapi import FastAPI

from slabtrace_app.web.pages import line, sessions


def add_routes(app: FastAPI) -> None:
    for module in (sessions, line):
        app.include_router(module.router, include_in_schema=False)
