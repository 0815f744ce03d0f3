"""Splits text into rows: CSV, TSV and their kin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from slabtrace.errors import BadInput
from slabtrace_models.readers.tables.rows import Row, gather

_SEPARATORS = "\t;,| "
_HEAD_CHARACTERS = 130_000  # holds a header of MAX_BANDS, and stays under csv's limit on a cell
_HEAD_ROWS = 5000  # holds a title and a column of MAX_BANDS
_MOST_OPEN_QUOTES = 100  # each may cost a pass over the rest of the text
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
# How exports keep a spreadsheet from dropping an ID's leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def read(
    text: str,
    has_header: Callable[[Sequence[Row]], object] | None = None,
    on_fault: Callable[[str], None] | None = None,
) -> list[Row]:
    """The separator is the first that gives a header, else that with the most even rows.

    With `on_fault`, a row whose quote is not closed is reported to it and left out.
    """
    separators = _SEPARATORS
    if declared := _DECLARED.match(text):
        separators = declared[1] if declared[1] in separators else separators
        text = text[declared.end() - 1 :]
    head, heads = text[:_HEAD_CHARACTERS], {}
    for separator in separators:
        heads[separator] = gather(islice(_rows(head, separator, lambda _: None), _HEAD_ROWS))
        if has_header and has_header(heads[separator]):
            break
    else:
        separator = max(separators.strip(" ") or " ", key=lambda one: _even_rows(heads[one]))
    rows = gather(_rows(text, separator, on_fault))
    return list(map(_without_formulas, rows)) if '="' in text else rows


def _even_rows(rows: Sequence[Row]) -> int:
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)


def _without_formulas(row: Row) -> Row:
    shown = [found[1] if (found := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in row.cells]
    return Row(row.number, shown)


def _rows(text: str, separator: str, on_fault: Callable[[str], None] | None) -> Iterator[Row]:
    source, number, faults = io.StringIO(text), 1, 0
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    while (start := source.tell()) < len(text):
        lines_before = reader.line_num
        try:
            cells = next(reader)
            # A quote left open swallows the rows after it without any error.
            if reader.line_num > lines_before + 1 and _holds_rows(cells, separator):
                raise csv.Error("a quote is not closed")
        except csv.Error as error:
            if on_fault is None or (faults := faults + 1) > _MOST_OPEN_QUOTES:
                raise BadInput(f"row {number}: {error}") from None
            on_fault(f"row {number}: {error}")
            source.seek(start)
            source.readline()
            number += 1
        else:
            yield Row(number, cells)
            number += reader.line_num - lines_before


def _holds_rows(cells: list[str], separator: str) -> bool:
    return any(
        line.count(separator) >= max(len(cells) - 1, 3)
        for cell in cells
        if "\n" in cell
        for line in cell.split("\n")
    )
