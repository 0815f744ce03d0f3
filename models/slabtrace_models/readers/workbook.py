"""Excel workbooks. Each visible sheet is a table of its own."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers.header import Row
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.table import gather, read_table


def parse(data: bytes, scale: Scale | None) -> list[NamedSpectrum]:
    spectra = []
    for title, rows in _sheets(data).items():
        try:
            spectra += read_table(rows, scale)
        except BadInput as error:
            raise BadInput(f"sheet {title!r}: {error}") from None
    return spectra


def _sheets(data: bytes) -> dict[str, list[Row]]:
    import openpyxl

    try:
        _check_unpacked_size(data)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            share = limits.MAX_TABLE_CELLS // max(1, len(sheets))
            return {sheet.title: gather(_rows(sheet), share) for sheet in sheets}
    except BadInput:
        raise
    except Exception as error:  # a damaged workbook raises whatever its parser met
        raise BadInput(f"this is not a sound xlsx workbook: {error!s:.200}") from None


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
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Row(number, ["" if value is None else str(value) for value in values])
