"""The processes that `slabtrace up` runs, and `replay`."""

from enum import StrEnum

import typer

from slabtrace_app.cli import context

app = typer.Typer()
PANEL = "Single processes"


class LaneName(StrEnum):
    readings = "readings"
    frames = "frames"


@app.command(rich_help_panel=PANEL)
def lane(name: LaneName) -> None:
    """Take one lane's messages from MQTT into Redis."""
    from slabtrace_stream.ingest.lanes import LANES
    from slabtrace_stream.runners.local import run_lane

    context.start_logging()
    run_lane(context.plant(), LANES[name])


@app.command(rich_help_panel=PANEL)
def relay() -> None:
    """Publish events and verdicts over MQTT, and apply the plant's settings."""
    from slabtrace_stream.runners.relay import Relay

    context.start_logging()
    Relay(context.plant()).run()


@app.command()
def replay() -> None:
    """Try again the messages that were set aside because they crashed processing."""
    from slabtrace.storage.connection import connect, unavailable_on_error
    from slabtrace.storage.file_store import FileStore
    from slabtrace_stream.pipeline.pipeline import Pipeline

    plant = context.plant()
    pipeline = Pipeline(connect(plant.servers().redis_url), FileStore(plant.store_url()))
    with unavailable_on_error():
        for entry in pipeline.replay():
            context.emit(entry, f"Recorded the {entry.kind} {entry.id} from {entry.station}")
