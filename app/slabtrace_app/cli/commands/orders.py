"""The `pick` and `recall` commands."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import typer

from slabtrace_app.cli import context

app = typer.Typer()

_SHADE_NOTES = {None: "no shade", "inherited": "inherited shade", "camera": "shade from a camera"}


class RecallScope(StrEnum):
    stone = "stone"
    block = "block"
    order = "order"
    crate = "crate"


@app.command()
def pick(
    variety: Annotated[str, typer.Option(metavar="NAME", help="Its name or an alias.")],
    area: Annotated[float, typer.Option(metavar="M2", help="The area to cover, in m².")],
    thickness: Annotated[float | None, typer.Option(metavar="MM", help="To within 1 mm.")] = None,
    finish: Annotated[str | None, typer.Option(metavar="NAME", help="Such as polished.")] = None,
) -> None:
    """List the free stock that covers an area in the closest shade. It reserves nothing."""
    from slabtrace import orders

    lot = orders.pick(context.client(), variety, area, thickness, finish)
    lines = _aligned(
        [
            piece.id,
            f"{piece.area_m2:6.2f} m²",
            piece.location,
            piece.container,
            _SHADE_NOTES.get(piece.shade_source),
        ]
        for piece in lot.pieces
    )
    for piece, line in zip(lot.pieces, lines, strict=True):
        context.emit(piece, line)
    stone = [lot.variety, lot.finish, lot.thickness_mm and f"{lot.thickness_mm:g} mm"]
    has_shade = any(piece.lab for piece in lot.pieces)
    shade = "Some have no measured shade" if has_shade else "None has a measured shade"
    if lot.spread is not None:
        side = "within" if lot.spread <= lot.tolerance else "over"
        shade = f"Spread ΔE {lot.spread:.2f}, {side} the tolerance of {lot.tolerance:g}"
    context.note(f"{lot.area_m2:.2f} m² of {', '.join(str(x) for x in stone if x)}. {shade}.")


@app.command()
def recall(
    id: Annotated[str, typer.Argument(metavar="ID", help="A block, slab, piece, order or crate.")],
    scope: Annotated[
        RecallScope | None,
        typer.Option(help="What the ID names. `block` widens a stone to all of its block."),
    ] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Write CSV.")] = False,
) -> None:
    """List all the stone of a block, slab or order, and where it went."""
    from slabtrace import orders
    from slabtrace_app.exports.documents import recall_table
    from slabtrace_app.exports.table import as_csv

    found = orders.recall(context.client(), id, scope.value if scope else None)
    if csv:
        sys.stdout.buffer.writelines(as_csv(recall_table(found)))
        return
    lines = _aligned(
        [
            stone.id,
            "held" if stone.held and stone.stock else stone.state.replace("_", " "),
            f"{stone.date.astimezone():%Y-%m-%d}" if stone.date else None,
            *(stone.order, stone.customer, stone.container, stone.location),
        ]
        for stone in found.stones
    )
    for stone, line in zip(found.stones, lines, strict=True):
        context.emit(stone, line)
    if found.kind == "stone" and found.stones and (block := found.stones[0].block):
        context.note(f"For all of its block, {block}, add --scope block.")


def _aligned(rows: Iterable[list[str | None]]) -> list[str]:
    cells = [[cell or "" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(c.ljust(width) for c, width in zip(row, widths, strict=True) if width).rstrip()
        for row in cells
    ]
