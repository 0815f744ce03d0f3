"""The `slabtrace` command.

Each module of `slabtrace_app.cli.commands` has a Typer `app` with its commands. All of them load
for `--help`, so they import what is slow inside their functions.
"""

import argparse
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated

import typer

from slabtrace.errors import SlabtraceError
from slabtrace_app.cli import commands, context

app = typer.Typer(
    help="Keeps a stone slab's variety with it through cutting, packaging and storage.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in iter_modules(commands.__path__, f"{commands.__name__}."):
    app.add_typer(import_module(module.name).app)


@app.callback()
def _common(
    plant: Annotated[
        Path, typer.Option(envvar="SLABTRACE_PLANT", metavar="DIR", help="The plant's folder.")
    ] = context.DEFAULT_PLANT,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    context.options.plant_folder = plant
    context.options.json = as_json
    if isinstance(sys.stdout, TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(encoding="utf-8" if as_json else None, errors="backslashreplace")


def _common_first(arguments: list[str]) -> list[str]:
    """--plant and --json may stand anywhere, but Typer wants them before the command."""
    parser = argparse.ArgumentParser(prog="slabtrace", add_help=False, allow_abbrev=False)
    parser.add_argument("--plant")
    parser.add_argument("--json", action="store_true")
    end = arguments.index("--") if "--" in arguments else len(arguments)
    found, rest = parser.parse_known_args(arguments[:end])
    plant = [f"--plant={found.plant}"] if found.plant else []
    return [*plant, *["--json"] * found.json, *rest, *arguments[end:]]


def main() -> None:
    # Before NumPy loads. On matrices as small as ours, threads only wait for each other.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(_common_first(sys.argv[1:]), prog_name="slabtrace")
    except (SlabtraceError, OSError) as error:
        sys.exit(context.report_failure(error))
