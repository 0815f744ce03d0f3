"""The options that all commands share, and how a command prints."""

import logging
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput

if TYPE_CHECKING:
    from slabtrace.client import Client

DEFAULT_PLANT = Path("plant")


@dataclass
class Options:
    plant_folder: Path = DEFAULT_PLANT
    json: bool = False


options = Options()


def plant() -> Plant:
    return Plant(options.plant_folder)


def client() -> "Client":
    from slabtrace.client import Client

    return Client.for_plant(options.plant_folder)


def emit(result: object, text: str) -> None:
    """Prints one result: as a line of JSON with --json, else as `text`."""
    print(msgspec.json.encode(result).decode() if options.json else text, flush=True)


def note(text: str) -> None:
    """Tells the user something that is not a result, on standard error."""
    print(text, file=sys.stderr, flush=True)


def report_failure(error: Exception) -> int:
    """Prints it, and gives the exit status."""
    note(f"slabtrace: {error}")
    return 2 if isinstance(error, BadInput) else 1


def start_logging() -> None:
    """For commands that keep running."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    for package in ("slabtrace", "slabtrace_app", "slabtrace_edge", "slabtrace_stream"):
        logging.getLogger(package).setLevel(logging.INFO)
