"""Rows of cells as text, with the numbers and letters by which a user finds them."""

from collections.abc import Iterable
from string import ascii_uppercase
from typing import NamedTuple

from slabtrace import limits
from slabtrace.errors import BadInput

# A header is looked for in this many rows.
TITLE_ROWS = 200


class Row(NamedTuple):
    """`number` is the one that an editor or a spreadsheet shows."""

    number: int
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class SheetRows(NamedTuple):
    """The rows that are not empty. `sheet` is None for a text file."""

    sheet: str | None
    rows: list[Row]


def gather(rows: Iterable[Row], limit: int = limits.MAX_TABLE_CELLS) -> list[Row]:
    """The rows that hold something, refused as soon as they pass the limit on cells."""
    kept: list[Row] = []
    width = 10  # a row costs as much as this many cells, however few it has
    for count, row in enumerate(rows, 1):
        if count * (width := max(width, len(row.cells))) > limit:
            raise BadInput(f"the table is too large: the limit is {limit:,} cells")
        if any(map(str.strip, row.cells)):
            kept.append(row)
    return kept


def column_letters(column: int) -> str:
    """A spreadsheet's name for a column.

    >>> column_letters(0), column_letters(27)
    ('A', 'AB')
    """
    before, last = divmod(column, len(ascii_uppercase))
    return (column_letters(before - 1) if before else "") + ascii_uppercase[last]
