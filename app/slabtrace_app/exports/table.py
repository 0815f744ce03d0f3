"""Tables as CSV or xlsx, written a page at a time. Text stays text in a spreadsheet."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import chain, islice
from typing import Any, NamedTuple

CSV_TYPE = "text/csv"
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_ROWS_AT_ONCE = 500
_ROWS_IN_A_SHEET = 1_000_000
_CHUNK_BYTES = 1 << 16
_COLUMN_WIDTH = 18
# XML cannot hold these two, and an ID may.
_NONCHARACTERS = {0xFFFE: 0xFFFD, 0xFFFF: 0xFFFD}
# A spreadsheet reads `_x0041_` as "A", unless it is split between two runs of text.
_INSIDE_ESCAPE = re.compile(r"(?<=_x)(?=[0-9A-Fa-f]{4}_)")


class ExportTable(NamedTuple):
    name: str
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]

    @classmethod
    def of(cls, name: str, columns: Sequence[str], items: Iterable[object]) -> "ExportTable":
        """With a column for each of these attributes of the items."""
        return cls(name, columns, ([getattr(item, field) for field in columns] for item in items))


def as_csv(table: ExportTable) -> Iterator[bytes]:
    """Text is quoted, so that a spreadsheet that splits at semicolons keeps it in one cell."""
    rows = chain([table.columns], table.rows)
    while page := list(islice(rows, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(as_cell, row) for row in page)
        yield text.getvalue().encode()


def as_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_SIGNS):
        return f"'{value}"
    return value.isoformat() if isinstance(value, date) else value


def as_xlsx(table: ExportTable) -> Iterator[bytes]:
    """Times are in UTC. Rows past a sheet's limit go on in the next sheet."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = _new_sheet(book, table)
    for number, row in enumerate(table.rows):
        if number and number % _ROWS_IN_A_SHEET == 0:
            sheet = _new_sheet(book, table)
        sheet.append([_xlsx_cell(sheet, value) for value in row])
    with tempfile.TemporaryFile() as file:
        book.save(file)
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _new_sheet(book: Any, table: ExportTable) -> Any:
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(table.name)
    sheet.freeze_panes = "A2"
    for number in range(len(table.columns)):
        sheet.column_dimensions[get_column_letter(number + 1)].width = _COLUMN_WIDTH
    sheet.append([_xlsx_cell(sheet, name) for name in table.columns])
    return sheet


def _xlsx_cell(sheet: Any, value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None)
    if not isinstance(value, str):
        return value
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.rich_text import CellRichText

    first, *rest = _INSIDE_ESCAPE.split(value.translate(_NONCHARACTERS))
    text: Any = CellRichText(first, *rest) if rest else first
    cell = WriteOnlyCell(sheet, text)
    cell.data_type, cell.number_format = "s", "@"
    return cell
