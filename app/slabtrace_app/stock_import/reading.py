"""Reads a stock list's file: chooses the sheet, and splits it into columns and rows."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key
from slabtrace_app.stock_import.columns import (
    CHOICES,
    HEADINGS,
    SIDES,
    Column,
    find_header,
    has_slabs,
)
from slabtrace_app.stock_import.lengths import MM_PER_UNIT
from slabtrace_models.readers.tables import Row, SheetRows, read_tables


class ListOptions(Struct, kw_only=True, forbid_unknown_fields=True):
    """What the user says about a list.

    `columns` gives a field by heading. `units` gives a unit by field, or under "" for all.
    """

    columns: dict[str, str] = {}
    units: dict[str, str] = {}
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for field in self.columns.values():
            _require("a column", field, CHOICES)
        for field, unit in self.units.items():
            _require("a column with a unit", field or "size", (*SIDES, "size"))
            _require("a unit", unit, list(MM_PER_UNIT))
        chosen = [field for field in self.columns.values() if field in HEADINGS]
        if twice := next((field for field in chosen if chosen.count(field) > 1), None):
            raise BadInput(f"two columns cannot both be the {twice}")


class Sheet(NamedTuple):
    name: str | None
    columns: list[Column]
    rows: list[Row]


def read_sheets(data: bytes, options: ListOptions) -> list[Sheet]:
    """The sheet that is named, or else those that could be the list. There is at least one."""
    tables = read_tables(
        data,
        options.encoding,
        lambda rows: _has_slabs(_sheet(SheetRows(None, list(rows)), options)),
    )
    if options.sheet is not None:
        names = [table.sheet or "" for table in tables]
        tables = [t for t in tables if name_key(t.sheet or "") == name_key(options.sheet)]
        if not tables:
            raise BadInput(
                f"it has no sheet {options.sheet!r}; it has {', '.join(map(repr, names))}"
            )
    sheets = [_sheet(table, options) for table in tables if table.rows]
    if not sheets:
        raise BadInput("it has no rows")
    if (most := max(len(sheet.rows) for sheet in sheets)) > limits.MAX_IMPORT_ROWS:
        raise BadInput(f"it has {most:,} rows, and the limit is {limits.MAX_IMPORT_ROWS:,}")
    return list(filter(_has_slabs, sheets)) or sheets


def _sheet(table: SheetRows, options: ListOptions) -> Sheet:
    rows = [Row(number, [cell.strip() for cell in cells]) for number, cells in table.rows]
    index, columns = find_header([row.cells for row in rows], options.columns, options.units)
    return Sheet(table.sheet, columns, rows[index + 1 :])


def _has_slabs(sheet: Sheet) -> bool:
    return has_slabs(sheet.columns)


def _require(what: str, given: str, choices: Sequence[str]) -> None:
    if given not in choices:
        raise BadInput(f"{what} cannot be {given!r}; choose from {', '.join(choices)}")
