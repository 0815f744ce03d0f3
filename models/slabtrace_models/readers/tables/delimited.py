"""Splits text into rows: CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from slabtrace.errors import BadInput
from slabtrace_models.readers.tables.rows import TITLE_ROWS, Row, gather

_SEPARATORS = "\t;,| "
_HEAD_CHARACTERS = 100_000  # holds a header of MAX_BANDS, and stays under csv's limit on a cell
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
# How exports keep a spreadsheet from dropping an ID's leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def read(text: str, has_header: Callable[[Sequence[Row]], object] | None = None) -> list[Row]:
    """The separator is the first that gives a header, else that with the most even rows."""
    separators = _SEPARATORS
    if declared := _DECLARED.match(text):
        separators = declared[1] if declared[1] in separators else separators
        text = text[declared.end() - 1 :]
    heads = {}
    for separator in separators:
        heads[separator] = gather(islice(_rows(text[:_HEAD_CHARACTERS], separator), TITLE_ROWS))
        if has_header and has_header(heads[separator]):
            break
    else:
        separator = max(separators.strip(" ") or " ", key=lambda one: _even_rows(heads[one]))
    rows = gather(_rows(text, separator, strict=True))
    return list(map(_without_formulas, rows)) if '="' in text else rows


def _even_rows(rows: Sequence[Row]) -> int:
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _without_formulas(row: Row) -> Row:
    shown = [found[1] if (found := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in row.cells]
    return Row(row.number, shown)


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            # A quote left open swallows the rows after it without any error.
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
