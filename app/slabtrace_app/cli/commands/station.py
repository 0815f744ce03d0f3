import logging
import signal
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from slabtrace.errors import BadInput, SlabtraceError
from slabtrace_app.cli import context, station_admin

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
    station = Station(read_station(file), lambda r: context.emit(r, verdict_line(r, console)))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: station.stop())
    station.run()


@group.command()
def check(file: SettingsFile) -> None:
    """Test a station's instrument, camera, scanner, folders, broker and clock."""
    from slabtrace_edge.operator.checks import check_station
    from slabtrace_edge.settings import read_station

    failed = []
    for found in check_station(read_station(file)):
        context.emit(found, f"{'ok' if found.ok else 'FAILED':<7}{found.part:<11}{found.detail}")
        failed += [] if found.ok else [found.part]
    if failed:
        raise SlabtraceError(f"failed: {', '.join(failed)}")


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
