from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace.errors import BadInput
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import BadInputs, EncodingOption, ScaleOption
from slabtrace_models.readers import read_spectra

if TYPE_CHECKING:
    from slabtrace_edge.one_shot import SenderSettings

app = typer.Typer()


@app.command()
def send(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Spectra and photos.")],
    slab: Annotated[str, typer.Option(metavar="ID", help="The slab that they are of.")],
    variety: Annotated[str | None, typer.Option(help="Also declare its variety.")] = None,
    finish: Annotated[str | None, typer.Option(help="Such as polished or honed.")] = None,
    wet: Annotated[bool, typer.Option("--wet", help="The face was wet.")] = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Look for the slab that this piece came from.")
    ] = False,
    mm_per_pixel: Annotated[float | None, typer.Option(help="The photos' scale.")] = None,
    scale: ScaleOption = None,
    encoding: EncodingOption = None,
    again: Annotated[
        bool, typer.Option("--again", help="Record them anew, though they were sent before.")
    ] = False,
    station: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Send as this station.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, max=86_400, help="Give up after these seconds with no ack.")
    ] = 30,
) -> None:
    """Publish spectra files and photos of one slab, and wait until the server has them."""
    from slabtrace_edge import one_shot
    from slabtrace_edge.measurements import Surface

    surface = Surface(finish, wet, mm_per_pixel, unlabelled)
    bad = BadInputs()
    read = partial(read_spectra, scale=scale, encoding=encoding, on_bad_record=bad.report)
    items = [one_shot.read_item(path, slab, surface, read) for path in files]
    if variety is not None:
        items.insert(0, one_shot.label_item(slab, variety))
    outcome = one_shot.deliver(_sender(station), items, timeout, again=again)
    if outcome.earlier:
        context.note(f"Also delivered, left from an earlier send: {outcome.earlier:,}")
    for item in items:
        ids = [message.id for message in item.messages if message.id not in outcome.refused]
        if ids:
            result = {"input": item.name, "slab": slab, "stored": ids}
            repeats = len(outcome.repeats.intersection(ids))
            known = f" ({repeats:,} sent before, and recorded once)" if repeats else ""
            context.emit(result, f"{item.name}: stored {len(ids):,} for {slab}{known}")
    if outcome.refused:
        raise BadInput("the server rejected " + "\n".join(outcome.refused.values()))
    bad.exit_if_any()


def _sender(station_file: Path | None) -> "SenderSettings":
    from slabtrace_edge.one_shot import SenderSettings
    from slabtrace_edge.settings import read_station

    if station_file is None:
        plant = context.plant()
        return SenderSettings(
            "office", plant.servers().brokers["office"], None, plant.folder / "outboxes"
        )
    station = read_station(station_file)
    return SenderSettings(
        station.name, station.broker, station.stage, Path(f"{station.outbox}-send")
    )
