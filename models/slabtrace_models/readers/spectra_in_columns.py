"""Reads a table whose wavelengths run down one column, as fibre spectrometers write it."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from math import nan
from typing import NamedTuple

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import NoSpectra, ReadContext, Scale
from slabtrace_models.readers.header import (
    FEWEST_BANDS,
    check_title,
    check_width,
    is_remark,
    locate_cell,
    says_percent,
    wavelength_count,
)
from slabtrace_models.readers.scale import as_fractions, reliable_range_nm
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum
from slabtrace_models.readers.tables.rows import TITLE_ROWS, Row, column_letters

_WAVELENGTHS = re.compile(r"(wave(lengths?)?|wl|wvl|lambda|λ)(in)?(nm|nanomet(er|re)s?)?|nm")
_UNIT = re.compile(r"[\[(].*[\])]|nm|-")
_COUNTS = re.compile(r".*\bcounts\b.*|scope.*", re.IGNORECASE)
# Beside a column of reflectance, these are the raw signals from which it was computed.
_RAW_SIGNALS = ("sample", "dark", "ref", "reference", "white")
_QUANTITY = re.compile(r"(reflect|transmi)(ance|ion|ttance|ssion)")
_SYMBOL = re.compile(r"% ?[RT]|[RT] ?[\[(]?%[\])]?")
# Numbers under no known heading are wavelengths if they cross this range in even steps.
_CROSSED_NM = (450, 650)
_FEWEST_UNHEADED = 8
_COUNTING = re.compile(r"(sample|slab|row)?(id|no|nr|number|index)|name|sample|slab|specimen")


class ColumnLayout(NamedTuple):
    """Indexes of the row of headings, if any, the first row of values, and the wavelengths."""

    heading_row: int | None
    first_row: int
    column: int


def find_layout(rows: Sequence[Row]) -> ColumnLayout | None:
    head = rows[:TITLE_ROWS]
    for index, row in enumerate(head):
        for column, cell in enumerate(row.cells[:4]):
            if not _WAVELENGTHS.fullmatch(cells.heading(cell)):
                continue
            below = [_wavelength_nm(lower.at(column)) for lower in head[index + 1 : index + 9]]
            if any(below[:2]) and len(set(below) - {None}) >= FEWEST_BANDS:
                if wavelength_count(row) >= FEWEST_BANDS:
                    raise BadInput(
                        f"row {row.number}: the wavelengths may be in this row or in column "
                        f"{column_letters(column)}; put a word before the samples' numbers"
                    )
                has_units = _UNIT.fullmatch(head[index + 1].at(column).strip())
                return ColumnLayout(index, index + 1 + bool(has_units), column)
    return _find_unheaded(rows)


def _find_unheaded(rows: Sequence[Row]) -> ColumnLayout | None:
    """Wavelengths in the first column, under no heading or one in any language."""
    first = next((n for n, row in enumerate(rows[:TITLE_ROWS]) if _is_numbers(row)), None)
    if first is None:
        return None
    grid = list(takewhile(bool, (_wavelength_nm(row.at(0)) or 0 for row in rows[first:])))
    if len(grid) < _FEWEST_UNHEADED or min(grid) > _CROSSED_NM[0] or max(grid) < _CROSSED_NM[1]:
        return None
    steps = sorted((b - a) * (1 if grid[0] < grid[-1] else -1) for a, b in pairwise(grid))
    if steps[0] <= 0 or steps[-1] > 3 * steps[0]:
        return None
    above = rows[first - 1] if first else Row(0, [])
    if _COUNTING.fullmatch(cells.heading(above.at(0))) or wavelength_count(above) >= FEWEST_BANDS:
        return None
    is_heading = _width(above) == _width(rows[first]) and not above.at(0).rstrip().endswith(":")
    return ColumnLayout(first - 1 if is_heading else None, first, 0)


def _width(row: Row) -> int:
    return max((n for n, cell in enumerate(row.cells, 1) if cell.strip()), default=0)


def _is_numbers(row: Row) -> bool:
    return cells.number(row.at(0)) is not None and any(map(str.strip, row.cells[1:]))


def _wavelength_nm(cell: str) -> float | None:
    """A detector's first pixels may lie below any wavelength that a heading would have."""
    value = cells.number(cell)
    return value if value and 100 <= value < 10_000 else cells.wavelength_nm(cell)


def read(
    rows: Sequence[Row], layout: ColumnLayout, context: ReadContext, stated: Scale | None = None
) -> list[NamedSpectrum]:
    top, below = rows[: layout.first_row], rows[layout.first_row :]
    head = _headings(rows, layout)
    repeats = [row.cells for row in top[-2:]]
    if not (body := [row for row in below if not is_remark(row) and row.cells not in repeats]):
        return []
    bands = _bands(head, body, layout.column)
    columns = _reflectance_columns(head, body, layout.column)
    if says_percent(top, body[0]) or any("%" in head.at(column) for column in columns):
        stated = Scale.PERCENT
    else:
        check_title(top[: layout.heading_row])
    found = []
    for column in columns:
        stem = context.stem if len(columns) == 1 else f"{context.stem} {column}"
        with context.record():
            found.append(_spectrum(head, bands, column, stem))
    return as_fractions(found, context, stated)


def _headings(rows: Sequence[Row], layout: ColumnLayout) -> Row:
    """With the units from the row below them, if there is one. Blank where there are none."""
    if layout.heading_row is None:
        return Row(0, [""] * _width(rows[layout.first_row]))
    head, units = rows[layout.heading_row], rows[layout.first_row - 1]
    if units is head:
        return head
    joined = [f"{cell.strip()} {units.at(n).strip()}" for n, cell in enumerate(head.cells)]
    return Row(head.number, joined)


def _bands(head: Row, body: Sequence[Row], column: int) -> dict[float, Row]:
    bands: dict[float, Row] = {}
    for row in body:
        check_width(_width(head) or len(head.cells), row)
        nm = _wavelength_nm(row.at(column))
        if nm is None or bands.setdefault(nm, row) is not row:
            fault = "stands twice; give each spectrum a column" if nm else "is not a wavelength"
            raise BadInput(f"{locate_cell(head, row, column)}: {row.at(column)!r:.40} {fault}")
    if len(bands) > limits.MAX_BANDS:
        raise BadInput(f"the table has {len(bands)} bands; the limit is {limits.MAX_BANDS}")
    return dict(sorted(bands.items()))


def _reflectance_columns(head: Row, body: Sequence[Row], nm_column: int) -> list[int]:
    for column in range(nm_column):
        values = [cells.number(row.at(column)) for row in body]
        if None not in values and any(value % 1 for value in values if value):
            raise BadInput(
                f"{locate_cell(head, head, column)}: spectra go to the right of the wavelengths; "
                "move the column or remove it"
            )
    right = range(nm_column + 1, len(head.cells))
    filled = [n for n in right if any(cells.number(row.at(n)) is not None for row in body)]
    for column in filled:
        if _WAVELENGTHS.fullmatch(cells.heading(head.at(column))):
            raise BadInput(
                f"{locate_cell(head, head, column)}: the table has a second column of wavelengths; "
                "keep one, and head each spectrum with its name"
            )
    columns = [n for n in filled if not _is_other_quantity(cells.clean(head.at(n)))]
    columns = [n for n in columns if not cells.names_summary(head.at(n))] or columns
    if any(_QUANTITY.match(cells.heading(head.at(n))) for n in columns):
        columns = [n for n in columns if cells.heading(head.at(n)) not in _RAW_SIGNALS]
    if filled and not columns:
        held = ", ".join(cells.clean(head.at(n))[:40] for n in filled[:6])
        raise NoSpectra(f"its spectra are not reflectance, but {held}; save them as reflectance")
    return columns


def _is_other_quantity(heading: str) -> bool:
    return cells.names_other_quantity(heading) or bool(_COUNTS.fullmatch(heading))


def _spectrum(head: Row, bands: dict[float, Row], column: int, stem: str) -> RawSpectrum:
    rows = list(bands.values())

    def locate(band: int) -> str:
        return locate_cell(head, rows[band], column)

    name = cells.text(head.at(column), locate_cell(head, head, column))
    if not name or _QUANTITY.fullmatch(cells.heading(name)) or _SYMBOL.fullmatch(name):
        name = stem
    # Where the lamp gives no light, programs write NaN or infinity, each in its own way.
    low, high = reliable_range_nm(list(bands))
    noise = {
        band
        for band, (nm, row) in enumerate(bands.items())
        if not low <= nm <= high and cells.number(row.at(column)) is None
    }
    texts = ["0" if band in noise else row.at(column) for band, row in enumerate(rows)]
    values = [nan if n in noise else v for n, v in enumerate(cells.numbers(texts, locate))]
    return RawSpectrum(NamedSpectrum(name, list(bands), values, cells.specular(name)), locate)
