"""A health check for containers and service managers."""

from contextlib import closing
from http import HTTPStatus
from typing import Annotated

import typer

from slabtrace.errors import BadInput, Unavailable
from slabtrace_app.cli import context
from slabtrace_app.cli.commands.jobs import PANEL
from slabtrace_app.cli.commands.up import ServerName

app = typer.Typer()


@app.command(rich_help_panel=PANEL)
def probe(
    server: Annotated[
        ServerName | None, typer.Argument(help="By default the job at SLABTRACE_METRICS_PORT.")
    ] = None,
) -> None:
    """Exit with status 0 if one server or job is healthy."""
    {None: _job, ServerName.redis: _redis, ServerName.mosquitto: _mosquitto}[server]()
    context.emit({"healthy": True}, "healthy")


def _job() -> None:
    from http.client import HTTPConnection

    from slabtrace_stream.operations.metrics_server import PORT_VARIABLE, chosen_port

    if not (port := chosen_port()):
        raise BadInput(f"name a server, or set {PORT_VARIABLE} as it is set for the job")
    with closing(HTTPConnection("127.0.0.1", port, timeout=10)) as link:
        try:
            link.request("GET", "/health")
            answer = link.getresponse()
        except OSError as error:
            raise Unavailable(f"no job answers at {PORT_VARIABLE}, {port}: {error}") from None
        if answer.status != HTTPStatus.OK:
            raise Unavailable(f"not healthy: {answer.read().decode(errors='replace')}")


def _redis() -> None:
    from slabtrace.storage.connection import unavailable_on_error

    with context.client() as client, unavailable_on_error():
        client.redis.ping()


def _mosquitto() -> None:
    from slabtrace_app.servers.setup.logins import logged_in

    with logged_in(context.plant().servers().brokers["relay"]):
        pass
