"""Tables as text: CSV, TSV and their kin."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

from slabtrace.errors import BadInput
from slabtrace_models.readers.header import TITLE_ROWS, Row, find_header
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.table import gather, read_table

_SEPARATORS = "\t;,| "
_HEAD_CHARACTERS = 100_000  # holds a header of MAX_BANDS, and stays under csv's limit on a cell


def parse(text: str, scale: Scale | None) -> list[NamedSpectrum]:
    """The separator is the one that splits a header into wavelengths."""
    for separator in _SEPARATORS:
        if find_header(gather(islice(_rows(text[:_HEAD_CHARACTERS], separator), TITLE_ROWS))):
            return read_table(gather(_rows(text, separator, strict=True)), scale)
    return []


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # A quote left open swallows the readings after it without any error.
            if strict and reader.line_num > number and _holds_rows(cells, separator):
                raise csv.Error("a quote is not closed")
            yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise BadInput(f"row {number}: {error}") from None


def _holds_rows(cells: list[str], separator: str) -> bool:
    return any(
        line.count(separator) >= max(len(cells) - 1, 3)
        for cell in cells
        if "\n" in cell
        for line in cell.split("\n")
    )
