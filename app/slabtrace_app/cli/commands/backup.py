"""Backing a plant up, and restoring it."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from slabtrace_app.cli import context

app = typer.Typer()


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="A new file, such as plant.tar.")]) -> None:
    """Save a running plant's records, frames, models, settings and passwords in one file."""
    from slabtrace_app.servers.backup import back_up

    context.start_logging()
    manifest = back_up(context.plant(), file)
    context.emit(manifest, f"Saved the records and {manifest.stored_files} stored files in {file}")


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="What `backup` wrote.")]) -> None:
    """Make a plant from a backup, in the new folder that --plant names."""
    from slabtrace_app.servers.restore import restore_plant

    plant = context.plant()
    manifest = restore_plant(file, plant)
    context.emit(
        manifest,
        f"{plant.folder} holds the plant as it was at {manifest.time:%Y-%m-%d %H:%M:%S} UTC. "
        f"Start it with `slabtrace --plant {shlex.quote(str(plant.folder))} up`.",
    )
