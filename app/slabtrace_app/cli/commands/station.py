import logging
import signal
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace.errors import BadInput, SlabtraceError
from slabtrace_app.cli import context, station_admin

if TYPE_CHECKING:
    from slabtrace.records import Record

app = typer.Typer()
group = typer.Typer(help="Set up, check and run a station.", no_args_is_help=True)
group.add_typer(station_admin.app)
app.add_typer(group, name="station")

SettingsFile = Annotated[Path, typer.Argument(metavar="FILE.toml", help="The station's settings.")]

_PROMPTS = {
    "zero": "Fit the zero calibration box, or point the port at nothing, away from any light",
    "white": "Set the instrument on its own white calibration plate",
}


@group.command()
def run(file: SettingsFile) -> None:
    """Run a station until it is stopped: scan, measure, send, and show the verdicts."""
    from rich.console import Console

    from slabtrace_edge.operator.terminal import OperatorLog, verdict_line
    from slabtrace_edge.settings import read_station
    from slabtrace_edge.station import Station

    logging.basicConfig(level=logging.INFO, handlers=[OperatorLog(Console(stderr=True))])
    console = Console()

    def show(record: "Record") -> None:
        context.emit(record, verdict_line(record, console))
        if record.alerts and context.options.json:
            logging.error("%s: %s", record.id, " ".join(alert.text for alert in record.alerts))
        elif record.alerts:
            console.bell()

    station = Station(read_station(file), show)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: station.stop())
    station.run()


@group.command()
def check(
    file: SettingsFile,
    scan: Annotated[
        bool, typer.Option("--scan", help="Also scan the test code, to check the keyboard layout.")
    ] = False,
) -> None:
    """Test a station's instrument, camera, scanner, folders, broker and clock."""
    from slabtrace_edge.operator.checks import check_station
    from slabtrace_edge.settings import read_station

    failed = []
    for found in check_station(read_station(file), context.note if scan else None):
        context.emit(found, f"{'ok' if found.ok else 'FAILED':<7}{found.part:<11}{found.detail}")
        failed += [] if found.ok else [found.part]
    if not scan:
        context.note("To check the scanner's keyboard layout too, add --scan.")
    if failed:
        raise SlabtraceError(f"failed: {', '.join(failed)}")


@group.command()
def sheet(
    commands: Annotated[
        list[str] | None,
        typer.Argument(metavar="[COMMAND]...", help='More commands, such as "@move Yard 3".'),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.html")] = Path("station-commands.html"),
) -> None:
    """Write a page of command barcodes to print. They work on any keyboard layout."""
    from slabtrace_edge.operator.command_sheet import command_sheet

    out.write_text(command_sheet(commands or []), encoding="utf-8")
    context.emit({"sheet": str(out)}, f"Wrote {out}: open it in a browser, and print it at 100%.")


@group.command()
def calibrate(file: SettingsFile) -> None:
    """Walk through the instrument's zero and white calibration. Stop the station first."""
    from slabtrace_edge.instruments.drivers import driver_for
    from slabtrace_edge.settings import read_station

    settings = read_station(file).instrument
    if settings is None:
        raise BadInput(f"{file} has no [instrument] table")
    with closing(driver_for(settings)) as instrument:
        if not instrument.calibration_steps:
            raise BadInput(f"a {settings.model!r} instrument is calibrated on its own keys")
        context.note(instrument.condition().description)
        for step in instrument.calibration_steps:
            context.note(f"{_PROMPTS[step]}. Then press Enter.")
            input()
            instrument.calibrate(step)
            context.emit({"calibrated": step}, f"The {step} calibration is done.")
        if fault := instrument.condition().fault:
            raise SlabtraceError(fault)
