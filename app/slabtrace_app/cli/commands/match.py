"""`slabtrace match`."""

from pathlib import Path
from typing import Annotated

import typer

from slabtrace_app.cli import context

app = typer.Typer()


@app.command()
def match(
    pieces: Annotated[list[Path], typer.Argument(metavar="PIECE...", help="Photos of pieces.")],
    among: Annotated[Path, typer.Option(metavar="DIR", help="A folder of slab photos.")],
) -> None:
    """Find the slab that each piece was cut from, by its grain. Needs no server."""
    from slabtrace_models.fingerprints.folder import FolderGallery, piece_files, read_face

    paths = piece_files(pieces)
    folder = FolderGallery(among)
    for path in paths:
        result: dict[str, object] = {"input": str(path), "slab": None, "centre": None}
        text = "no sure match"
        if place := folder.find(read_face(path)):
            result |= {"slab": place.slab, "centre": place.centre, "outline": place.outline}
            result |= {"whole": place.whole, "photo": place.image}
            x, y = place.centre
            text = f"all of {place.slab}" if place.whole else f"{place.slab} at {x:.0f}, {y:.0f}"
        context.emit(result, f"{path}: {text}")
