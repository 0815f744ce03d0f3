"""Commands that read a running plant."""

from contextlib import suppress
from typing import Annotated

import typer

from slabtrace.errors import NotFound, Unavailable
from slabtrace_app.cli import context, formatting

app = typer.Typer()
SlabId = Annotated[str, typer.Argument(metavar="ID", help="A block, slab or piece.")]


@app.command()
def status() -> None:
    """Show the plant's health. Exits with 1 unless it is ready."""
    from msgspec.structs import asdict

    from slabtrace.health import Health

    health, trouble = Health(), "the plant is not taking messages in"
    urls: dict[str, str | None] = {"redis_url": None, "http_url": None}
    try:
        servers = context.plant().servers()
        urls = {"redis_url": servers.redis_url, "http_url": servers.http_url}
        health = context.client().health()
        trouble = "; ".join(health.problems) or trouble
        text = formatting.health(health, servers.http_url)
    except Unavailable as error:
        text, trouble = "Ready  no", str(error)
    context.emit(asdict(health) | urls, text)
    if not health.ready:
        raise Unavailable(trouble)


@app.command()
def show(id: SlabId) -> None:
    """Show a slab's record, or else a container's or an order's."""
    client = context.client()
    with suppress(NotFound):
        return context.emit(record := client.record(id), formatting.record(record))
    with suppress(NotFound):
        return context.emit(crate := client.container(id), formatting.container(crate))
    with suppress(NotFound):
        return context.emit(order := client.order(id), formatting.order(order))
    raise NotFound(f"no slab has the ID {id!r}, and no container or order")


@app.command()
def trace(id: SlabId) -> None:
    """Show a slab's history, its ancestors and its pieces."""
    found = context.client().trace(id)
    context.emit(found, formatting.trace(found))


@app.command()
def watch(
    after: Annotated[
        str | None, typer.Option(metavar="EVENT_ID", help="Resume here; 0 is the oldest kept.")
    ] = None,
) -> None:
    """Follow the plant's events as they happen."""
    for event in context.client().events(after):
        context.emit(event, formatting.event(event))


@app.command()
def rejected(
    count: Annotated[int, typer.Option(min=1, help="How many at most.")] = 50,
    station: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this station's.")
    ] = None,
) -> None:
    """List the latest rejected messages, with their reasons."""
    for entry in context.client().rejected(count=count, station=station):
        context.emit(entry, formatting.rejected(entry))
