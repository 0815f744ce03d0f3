"""The cluster runner's two processes, and settings for a Kafka of its own."""

import logging
import os
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace.errors import SlabtraceError
from slabtrace_app.cli import context
from slabtrace_app.cli.commands.jobs import PANEL, LaneName
from slabtrace_app.cli.commands.up import until_stopped

if TYPE_CHECKING:
    from slabtrace_stream.ingest.lanes import Lane

app = typer.Typer()

OneLane = Annotated[LaneName | None, typer.Option(help="Only this lane. By default both.")]


@app.command(rich_help_panel=PANEL)
def bridge(lane: OneLane = None) -> None:
    """Carry stations' messages from MQTT to Kafka. Several bridges share the load."""
    with _ending_at_once(), until_stopped():
        from slabtrace_stream.runners.cluster.bridge import run_bridge

        _quieten_libraries()
        run_bridge(context.plant(), _lanes(lane))


@app.command(rich_help_panel=PANEL)
def worker(lane: OneLane = None) -> None:
    """Classify and record what Kafka holds, on Faust. Several workers share the load."""
    with _ending_at_once(), until_stopped():
        from slabtrace_stream.runners.cluster.worker import run_worker

        _quieten_libraries()
        run_worker(context.plant(), _lanes(lane))


@app.command(rich_help_panel=PANEL)
def init_kafka(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="For Kafka's settings and data.")],
    host: Annotated[str, typer.Option(help="How bridges and workers reach Kafka.")] = "127.0.0.1",
    listen: Annotated[str, typer.Option(metavar="IP")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="It takes the next two on loopback too.")] = 9093,
) -> None:
    """Write settings for one Kafka node, with TLS and a password, and point the plant at it."""
    from slabtrace_app.servers.setup import kafka_node
    from slabtrace_app.servers.setup.folder import initialise

    plant = context.plant()
    plant.servers()
    kafka_node.set_up(folder, host, listen, port)
    url = kafka_node.url(folder, host, port, plant.folder / "tls" / "kafka-ca.crt")
    initialise(plant, {"kafka_url": url})
    settings_file = folder / kafka_node.SETTINGS_FILE
    context.emit({"settings_file": str(settings_file)}, f"Start Kafka with {settings_file}")


@contextmanager
def _ending_at_once() -> Iterator[None]:
    """Ends the process with the block, and skips Python's own shutdown.

    That aborts if a thread is inside native code, and waits for Faust's while Kafka is away.
    """
    status = 1
    try:
        yield
        status = 0
    except (SlabtraceError, OSError) as error:
        status = context.report_failure(error)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _lanes(name: LaneName | None) -> list["Lane"]:
    from slabtrace_stream.ingest.lanes import LANES

    return [LANES[name]] if name else list(LANES.values())


def _quieten_libraries() -> None:
    """In an outage aiokafka logs ten attempts a second; our own log says it once a try."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("mode.timers").setLevel(logging.ERROR)
    # Faust leaves idle tasks behind at each rebalance and at its end.
    logging.getLogger("asyncio").addFilter(lambda entry: "was destroyed" not in str(entry.msg))
    threading.excepthook = _report_unless_cancelled


def _report_unless_cancelled(failure: threading.ExceptHookArgs) -> None:
    """Faust's threads end by cancellation when a worker is stopped while Kafka is away."""
    from asyncio import CancelledError

    if failure.exc_type is not CancelledError:
        traceback.print_exception(failure.exc_value)
