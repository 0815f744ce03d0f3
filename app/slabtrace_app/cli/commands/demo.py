"""A simulated plant on the real stack."""

from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace_app.cli import context
from slabtrace_app.cli.commands.up import Address, HttpPort, Listen, until_stopped, wait_forever
from slabtrace_app.cli.data_options import progress_bar

if TYPE_CHECKING:
    from slabtrace_app.demo.run import Demo
    from slabtrace_models.inference.model import Model

app = typer.Typer()

SLABS_TO_WATCH, PAUSE_TO_WATCH_S = 60, 2
SLABS_BEFORE_EXIT = 20
MAX_SLABS = 100_000


@app.command()
def demo(
    typer_context: typer.Context,
    slabs: Annotated[
        int | None,
        typer.Option(min=0, max=MAX_SLABS, metavar="N", help="Run this many, with no pauses."),
    ] = None,
    then_exit: Annotated[bool, typer.Option("--exit", help="Stop after the last slab.")] = False,
    kafka: Annotated[
        str | None, typer.Option(metavar="URL", help="Run on Faust workers, through this Kafka.")
    ] = None,
    http_port: HttpPort = None,
    listen: Listen = None,
    address: Address = None,
) -> None:
    """Run a simulated plant on the real servers. Its folder is temporary, unless you name one."""
    source = typer_context.find_root().get_parameter_source("plant")
    named = source is not None and source.name != "DEFAULT"
    pause_s = PAUSE_TO_WATCH_S if slabs is None and not then_exit else 0
    if slabs is None:
        slabs = SLABS_BEFORE_EXIT if then_exit else SLABS_TO_WATCH
    network = {"kafka_url": kafka, "http_port": http_port, "listen": listen, "address": address}
    with until_stopped():
        from slabtrace_app.demo.folder import demo_plant

        with demo_plant(context.plant().folder if named else None) as plant:
            context.note("The stone and the instruments are simulated. All else is the product.")
            from slabtrace_app.demo.run import run_demo

            with run_demo(plant, _model(), network) as running:
                _show(running, slabs, pause_s)
                if not then_exit:
                    context.note(f"\nThe plant runs until Ctrl-C.\n{running.directions()}")
                    wait_forever()


def _model() -> "Model":
    from slabtrace_app.demo.model import cached_model, train_model

    if not (model := cached_model()):
        context.note("Training a model on simulated stone. Later demos reuse it.")
        with progress_bar() as progress:
            model = train_model(progress)
    context.note(f"Starting the plant, with a model of {len(model.card.varieties)} varieties.")
    return model


def _show(running: "Demo", slabs: int, pause_s: float) -> None:
    """Ctrl-C gives the summary of the slabs so far."""
    from rich.console import Console

    from slabtrace_app.demo.narration import closing_lines

    def close() -> None:
        total = running.tally()
        context.emit(running.summary(total), closing_lines(total))

    console = Console(stderr=context.options.json, highlight=False, soft_wrap=True)
    console.out(f"\nThe simulated plant is running.\n{running.directions()}\n")
    try:
        running.run(slabs, pause_s, console.print)
    except KeyboardInterrupt:
        close()
        raise
    close()
