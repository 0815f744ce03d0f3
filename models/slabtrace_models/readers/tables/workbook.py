"""Reads Excel workbooks. Each visible sheet is a table of its own."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers.tables.number_formats import shown
from slabtrace_models.readers.tables.rows import Row, Table, gather

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_EXCEL))


def read(data: bytes) -> list[Table]:
    if data.startswith(_OLD_EXCEL):
        raise BadInput("this is an old or password-protected Excel file; save it as xlsx or CSV")
    import openpyxl

    try:
        _check_unpacked_size(data)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            share = limits.MAX_TABLE_CELLS // max(1, len(sheets))
            return [Table(sheet.title, _padded(gather(_rows(sheet), share))) for sheet in sheets]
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
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = ["" if c.value is None else shown(c.value, c.number_format) for c in cells]
        yield Row(number, texts)


def _padded(rows: list[Row]) -> list[Row]:
    """A sheet stores no empty cells at a row's end, so only a text file's row is ever short."""
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    return rows
