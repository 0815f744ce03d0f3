"""`slabtrace match`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from slabtrace_app.cli import context

if TYPE_CHECKING:
    from slabtrace_models.fingerprints.parents import Match

app = typer.Typer()


@app.command()
def match(
    pieces: Annotated[list[Path], typer.Argument(metavar="PIECE...", help="Photos of pieces.")],
    among: Annotated[Path, typer.Option(metavar="DIR", help="A folder of slab photos.")],
) -> None:
    """Find the slab that each piece was cut from, by its grain. Needs no server."""
    from slabtrace_app.cli.piece_lines import piece_lines
    from slabtrace_models.data.images import read_image_file
    from slabtrace_models.fingerprints.folder import FolderGallery, piece_files
    from slabtrace_models.segmentation.polygons import as_points
    from slabtrace_models.segmentation.scene import read_scene

    paths = piece_files(pieces)
    folder = FolderGallery(among)
    for path in paths:
        data = read_image_file(path)
        matches, scene = folder.find_pieces(data), read_scene(data)
        found = list(zip(scene.pieces_given(matches[0].place is not None), matches, strict=False))
        advice = found[0][0].advice if found else scene.advice
        result = _fields(path, matches[0], advice, "outline")
        result["pieces"] = [
            _fields(path, one, piece.advice, "outline_on_slab")
            | {"outline": as_points(piece.outline), "holes": list(map(as_points, piece.holes))}
            for piece, one in found
        ]
        lines = piece_lines([(piece, _in_words(one, piece.advice)) for piece, one in found])
        context.emit(result, "\n".join([f"{path}: {_in_words(matches[0], advice)}", *lines]))


def _fields(path: Path, found: "Match", advice: str | None, outline: str) -> dict[str, object]:
    """`outline` is the name under which the piece's outline on its slab is given."""
    result: dict[str, object] = {"input": str(path), "slab": None, "centre": None}
    if place := found.place:
        result |= {"slab": place.slab, "centre": place.centre, outline: place.outline}
        result |= {"whole": place.whole, "photo": place.image}
    return result | {"advice": advice, "reason": found.reason}


def _in_words(found: "Match", advice: str | None) -> str:
    if (place := found.place) is None:
        return "; ".join(filter(None, ["no sure match", found.reason, advice]))
    x, y = place.centre
    return f"all of {place.slab}" if place.whole else f"{place.slab} at {x:.0f}, {y:.0f}"
