"""The cluster runner's two processes."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace_app.cli import context
from slabtrace_app.cli.commands.jobs import PANEL, LaneName
from slabtrace_app.cli.commands.up import until_stopped

if TYPE_CHECKING:
    from slabtrace_stream.lanes import Lane

app = typer.Typer()

OneLane = Annotated[LaneName | None, typer.Option(help="Only this lane. By default both.")]


@app.command(rich_help_panel=PANEL)
def bridge(lane: OneLane = None) -> None:
    """Carry stations' messages from MQTT to Kafka. Several bridges share the load."""
    context.keep_blas_to_one_thread()
    with until_stopped():
        from slabtrace_stream.cluster.bridge import run_bridge

        _quieten_libraries()
        run_bridge(context.plant(), _lanes(lane))


@app.command(rich_help_panel=PANEL)
def worker(lane: OneLane = None) -> None:
    """Classify and record what Kafka holds, on Faust. Several workers share the load."""
    context.keep_blas_to_one_thread()
    with until_stopped():
        from slabtrace_stream.cluster.worker import run_worker

        _quieten_libraries()
        run_worker(context.plant(), _lanes(lane))


def _lanes(name: LaneName | None) -> list["Lane"]:
    from slabtrace_stream.lanes import LANES

    return [LANES[name]] if name else list(LANES.values())


def _quieten_libraries() -> None:
    """In an outage aiokafka logs ten attempts a second; our own log says it once a try."""
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    logging.getLogger("mode.timers").setLevel(logging.ERROR)
    # Faust leaves idle tasks behind at each rebalance and at its end.
    logging.getLogger("asyncio").addFilter(lambda entry: "was destroyed" not in str(entry.msg))
