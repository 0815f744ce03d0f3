"""The `export` command."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from slabtrace_app.cli import context

app = typer.Typer()


class FormatName(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    xlsx = "xlsx"
    epcis = "epcis"


@app.command()
def export(
    format: Annotated[FormatName, typer.Option(case_sensitive=False)] = FormatName.jsonl,
) -> None:
    """Write every record to standard output; for EPCIS, every event."""
    from slabtrace_app.exports import FORMATS

    client = context.client()
    client.health()  # so that a plant that is down leaves no half a file
    for chunk in FORMATS[format].write(client):
        sys.stdout.buffer.write(chunk)
