"""Reads CSV and xlsx files as rows of the cells that a user sees. It knows nothing of spectra."""

from collections.abc import Callable, Sequence

from slabtrace_models.readers.tables import delimited, workbook
from slabtrace_models.readers.tables.rows import Row, SheetRows, column_letters
from slabtrace_models.readers.tables.text import check_encoding, decode_text, read_limited

__all__ = [
    "Row",
    "SheetRows",
    "check_encoding",
    "column_letters",
    "decode_text",
    "read_limited",
    "read_tables",
]


def read_tables(
    data: bytes,
    encoding: str | None = None,
    has_header: Callable[[Sequence[Row]], object] | None = None,
) -> list[SheetRows]:
    """Each visible sheet of a workbook, or the one table of a text file.

    `has_header` tells whether the first rows, split by some separator, hold the caller's header.

    >>> read_tables(b"Stock\\n\\nid;size\\n003001;1,5\\n")[0].rows[-1]
    Row(number=4, cells=['003001', '1,5'])
    """
    if workbook.is_workbook(data):
        return workbook.read(data)
    return [SheetRows(None, delimited.read(decode_text(data, encoding), has_header))]
