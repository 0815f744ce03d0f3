"""Reads Excel workbooks. Each visible sheet is a table of its own."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers.tables.number_formats import shown
from slabtrace_models.readers.tables.rows import Row, SheetRows, gather

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)""")


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def read(data: bytes) -> list[SheetRows]:
    if data.startswith(_OLD_EXCEL):
        raise BadInput("this is an old or password-protected Excel file; save it as xlsx or CSV")
    import openpyxl

    try:
        _check_unpacked_size(data)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            share = limits.MAX_TABLE_CELLS // max(1, len(sheets))
            return [
                SheetRows(sheet.title, _padded(gather(_rows(sheet), share))) for sheet in sheets
            ]
    except BadInput:
        raise
    except Exception as error:  # a damaged workbook raises whatever its parser met
        raise BadInput(
            f"this is not a sound xlsx workbook ({error!s:.200}); other archives are not read, "
            "so export it as text or xlsx"
        ) from None


def _check_unpacked_size(data: bytes) -> None:
    """zipfile unpacks no more than a member declares, so the declared sizes bound the work."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > limits.MAX_SPECTRA_FILE_BYTES:
            excess = f"{limits.MAX_SPECTRA_FILE_BYTES // limits.MEGABYTE} MB"
        elif sum(archive.read(member).count(b"<") for member in members) > limits.MAX_XML_TAGS:
            excess = f"{limits.MAX_XML_TAGS:,} XML tags"
        else:
            return
    raise BadInput(f"the workbook is too large: it unpacks to over {excess}; save it as CSV")


def _rows(sheet: Any) -> Iterator[Row]:
    """A cell that is merged down several rows holds its value in each of them."""
    sheet.reset_dimensions()  # some programs state them wrongly
    merges = _vertical_merges(sheet)
    spanning: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(sheet.iter_rows(), 1):
        row = Row(
            number, ["" if c.value is None else shown(c.value, c.number_format) for c in cells]
        )
        if spanning and any(row.cells):
            spanning = {n: (text, last) for n, (text, last) in spanning.items() if last >= number}
            row.cells.extend([""] * (max(spanning, default=0) + 1 - len(row.cells)))
            for column, (text, _) in spanning.items():
                row.cells[column] = text
        for column, last in merges.get(number, ()):
            spanning[column] = row.at(column), last
        yield row


def _vertical_merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By its first row, each one's column and last row. openpyxl's read-only mode omits them."""
    from openpyxl.utils import range_boundaries

    merges = defaultdict(list)
    with sheet._get_source() as source:
        for reference in _MERGED.findall(source.read()):
            column, first, _, last = range_boundaries(reference.decode())
            if column and first and last and last > first:
                merges[first].append((column - 1, last))
    return merges


def _padded(rows: list[Row]) -> list[Row]:
    """A sheet stores no empty cells at a row's end, so only a text file's row is ever short."""
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return rows
