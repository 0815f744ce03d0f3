"""The `export` command."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from slabtrace_app.cli import context

app = typer.Typer()


class Format(StrEnum):
    jsonl = "jsonl"


@app.command()
def export(format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.jsonl) -> None:
    """Write every record to standard output."""
    import msgspec

    for record in context.client().records():
        sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
