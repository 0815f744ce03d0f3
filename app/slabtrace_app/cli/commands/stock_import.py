"""Commands that import a stock list, list the past imports, and take one back."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace.errors import BadInput
from slabtrace_app.cli import context
from slabtrace_app.cli.data_options import EncodingOption

if TYPE_CHECKING:
    from slabtrace.client import Client
    from slabtrace_app.stock_import.importer import ImportSummary
    from slabtrace_edge.one_shot import Item

app = typer.Typer()
imports = typer.Typer(help="Past imports of stock lists.", no_args_is_help=True)
app.add_typer(imports, name="imports")

_ACK_WITHIN_S = 120
_BY = "command line"


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A stock list, as CSV or xlsx.")],
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Photos that are named for their slabs.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="HEADING=FIELD", help="What a column holds, as in 'Sorte=variety'."),
    ] = None,
    unit: Annotated[
        list[str] | None,
        typer.Option(metavar="[FIELD=]UNIT", help="mm, cm, m or in, where a heading gives none."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    encoding: EncodingOption = None,
    mm_per_pixel: Annotated[
        float | None, typer.Option(min=0.001, max=999, help="The photos' scale.")
    ] = None,
) -> None:
    """Bring in a stock list. Exits with 2 if it leaves out a row, and names that row."""
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_app.stock_import.importer import PlannedImport
    from slabtrace_app.stock_import.reading import ListOptions, read_sheets
    from slabtrace_models.readers.tables import read_limited

    options = ListOptions(
        columns=_pairs(column), units=_pairs(unit), sheet=sheet, encoding=encoding
    )
    files = _photo_files(photos) if photos else []
    with context.client() as client, unavailable_on_error():
        if not dry_run:
            _deliver([])  # what an interrupted import left must be in before the list is compared
        try:
            sheets = read_sheets(read_limited(file), options)
            planned = PlannedImport(client, sheets, options, files, _BY)
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from None
        summary = planned.summary
        if not dry_run:
            from slabtrace_edge.one_shot import Item

            id_, messages = planned.begin(file.name)
            _deliver([Item(str(file), messages)])
            _deliver(list(_photo_items(client, id_, summary, photos or Path(), mm_per_pixel)))
    _report(summary, file, dry_run)


@imports.command("list")
def list_imports() -> None:
    """List the imports, newest first."""
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_app.stock_import.history import ImportHistory

    with context.client() as client, unavailable_on_error():
        for each in ImportHistory(client.redis).all():
            text = f"{each.id}  {each.time:%Y-%m-%d %H:%M}  {each.file}: {each.rows:,} slabs"
            context.emit(each, f"{text}, by {each.by}" + " (taken back)" * each.taken_back)


@imports.command()
def undo(id: Annotated[str, typer.Argument(metavar="ID", help="From `imports list`.")]) -> None:
    """Take a whole import back. What the plant has done with its stone since then stays."""
    from slabtrace.storage.connection import unavailable_on_error
    from slabtrace_app.stock_import.history import ImportHistory
    from slabtrace_edge.one_shot import Item

    with context.client() as client, unavailable_on_error():
        history = ImportHistory(client.redis)
        history.take_back(id, _BY, lambda messages: _deliver([Item("a retraction", messages)]))
    context.emit({"taken_back": id}, f"The import {id} is taken back.")


def _pairs(options: list[str] | None) -> dict[str, str]:
    pairs = (option.rpartition("=") for option in options or ())
    return {name.strip(): value.strip().lower() for name, _, value in pairs}


def _photo_files(folder: Path) -> list[str]:
    from slabtrace_models.data.folders import visible_files

    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder")
    return [path.relative_to(folder).as_posix() for path in visible_files(folder)]


def _photo_items(
    client: "Client", id: str, summary: "ImportSummary", folder: Path, mm_per_pixel: float | None
) -> Iterator["Item"]:
    """Notes in the summary why a photo is not sent."""
    from slabtrace_app.stock_import.importer import frame_for
    from slabtrace_edge.one_shot import Item
    from slabtrace_models.data.images import read_image_file

    for photo in summary.photos:
        path = folder / photo.file
        try:
            if photo.slab and (
                frame := frame_for(client, id, photo.slab, read_image_file(path), mm_per_pixel)
            ):
                summary.id = id
                yield Item(str(path), [frame], path)
        except BadInput as error:
            photo.slab, photo.problem = None, str(error)


def _deliver(items: Sequence["Item"]) -> None:
    from slabtrace_app.servers.setup.state import OFFICE
    from slabtrace_edge import one_shot

    plant = context.plant()
    sender = one_shot.SenderSettings(
        OFFICE, plant.servers().brokers[OFFICE], None, plant.folder / "outboxes"
    )
    if refused := one_shot.deliver(sender, items, _ACK_WITHIN_S).refused:
        raise BadInput("the server rejected " + "\n".join(refused.values()))


def _report(summary: "ImportSummary", file: Path, dry_run: bool) -> None:
    for note in summary.refused:
        context.note(f"{file}: row {note.row} is left out: {note.reason}")
    for note in summary.notes:
        context.note(f"{file}: row {note.row}: {note.reason}")
    for name, nearest in summary.unknown_varieties.items():
        context.note(f"The catalogue lacks {name!r}" + f". Is it {nearest}?" * bool(nearest))
    for photo in summary.photos:
        if photo.problem:
            context.note(f"The photo {photo.file} is left out: {photo.problem}")
    columns = (c for c in summary.columns if c.heading)
    lines = [
        "Columns: "
        + ", ".join(f"{c.heading} → {c.field}" + f" ({c.unit})" * bool(c.unit) for c in columns),
        f"{summary.slabs:,} slabs, {summary.area_m2:,.2f} m²: {summary.new:,} new, "
        f"{summary.changed:,} changed, {summary.unchanged:,} unchanged",
        f"Rows left out: {len(summary.refused):,}",
        f"Photos: {sum(bool(photo.slab) for photo in summary.photos):,} of {len(summary.photos):,}",
    ]
    if summary.id:
        lines.append(f"To take it back: slabtrace imports undo {summary.id}")
    else:
        lines.append("Nothing was changed" + ", since this is a dry run" * dry_run)
    context.emit(summary, "\n".join(lines))
    if summary.refused:
        raise typer.Exit(2)
