"""The `station` commands that run on the plant server."""

from typing import Annotated

import msgspec
import typer

from slabtrace_app.cli import context

app = typer.Typer()


@app.command()
def add(
    name: str,
    stage: Annotated[
        str | None, typer.Option(help="Its stage, such as sawing. By default, its name.")
    ] = None,
) -> None:
    """Make a station's credentials and starter settings. One that exists keeps its password."""
    from slabtrace_app.servers.setup.stations import add_station

    station = add_station(context.plant(), name, stage)
    broker, file = station.broker, station.settings_file
    news = "is added" if station.is_new else "exists already, and keeps its password"
    details = {"name": name, "stage": station.stage, "settings_file": str(file.absolute())}
    context.emit(
        msgspec.structs.asdict(broker) | details,
        f"Station {name} (stage {station.stage}) {news}.\n"
        f"  Broker    {broker.host}, port {broker.port}{', TLS' if broker.tls else ''}\n"
        f"  Login     {broker.username}, password {broker.password}\n"
        f"  Settings  {file}: copy it to the station, for `slabtrace station run`",
    )


@app.command()
def revoke(name: str) -> None:
    """Cut a station off. What it has sent stays in the records."""
    from slabtrace_app.servers.setup.stations import revoke_station

    revoke_station(context.plant(), name)
    context.emit({"revoked": name}, f"Station {name} can no longer log in.")


@app.command("list")
def list_() -> None:
    """List the stations that may log in."""
    from slabtrace_app.servers.setup.stations import list_stations

    for name, stage in list_stations(context.plant()).items():
        context.emit({"name": name, "stage": stage}, f"{name}\t{stage}")
