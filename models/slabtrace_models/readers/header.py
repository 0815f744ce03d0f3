"""Finds a table's header of wavelengths below any title rows, and what its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import NoSpectra
from slabtrace_models.readers.tables.rows import TITLE_ROWS, Row, column_letters

Bands = list[tuple[float, int]]

FEWEST_BANDS = 3

# For each field, the headings that it may have. Where a table has several, the first wins.
_FIELDS = {
    "label": ("variety", "label"),
    "specimen": ("specimen", "specimenid", "slab", "slabid", "(specimen|slab)(no|nr|number|code)"),
    "specular": ("specular", "specularcomponent"),
    "finish": ("finish",),
    "wet": ("wet",),
}
# Headings of a reading's name, best first. What a user typed outranks what a program counted.
_NAMES = (
    "name|dataname|samplename",
    "(user|custom)(colou?r|sample)?name(?<!username)",
    "(original)?(colou?r|trial|batch|measurement|reading|scan|patch|swatch|object|slab)name",
    "nom|nome|nombre|naam|nazwa|isim|bezeichnung|probenname|データ名|名前|名称|样品名称",
    "sample",
    "sampleid",
    "samplecode",
    "id",
)
_SAYS_PERCENT = re.compile(r"%R\b|\bR ?\(?%|reflectance\W{0,3}(in )?(%|percent)", re.IGNORECASE)
# Numbers up to this may be 8-bit colour values, and no stone is measured only below it.
_HIGHEST_LEVEL = 255
# What is left of a mistyped wavelength. An angle of gloss is none.
_MISTYPED = re.compile(r"\d[\dOolI]{2}.*|(\d[^°]{1,3}|[OolI][\dOo]{2})[ (]*(nm)?\)?")
# What spreadsheets and pandas put in place of a heading.
_NAMELESS = re.compile(r"\W*|#.*[!?]|#?N/A|NaN|inf|(unnamed|column)\W*\d+", re.IGNORECASE)
# An end band this many times farther out than any other step has a wrong digit, or one too many.
_STRAY_STEPS = 20
_SAMPLE_ROWS = 50


def find_header(rows: Sequence[Row]) -> int | None:
    """The index of the row that heads columns with wavelengths."""
    head = rows[:TITLE_ROWS]
    counts = [wavelength_count(row) for row in head]
    for index, row in enumerate(head):
        if counts[index] >= FEWEST_BANDS and _is_data(row, head[:index]):
            counts[index] = 0
    most = max(counts, default=0)
    # Not simply the fullest row: the readings under an earlier header would pass for title rows.
    for index, count in enumerate(counts):
        if count >= FEWEST_BANDS and (count == most or _heads_values(head[index : index + 2])):
            return index
    return None


def wavelength_count(row: Row) -> int:
    return len(set(map(cells.wavelength_nm, row.cells)) - {None})


def _is_data(row: Row, above: Sequence[Row]) -> bool:
    """Whether numbers in the range of wavelengths are values, such as colours, sizes or counts."""
    bands = {n: nm for n, cell in enumerate(row.cells) if (nm := cells.wavelength_nm(cell))}
    if max(bands.values()) <= _HIGHEST_LEVEL:
        return True
    if any(cells.number(row.at(column)) is None for column in bands):
        return False
    steps = [b - a for a, b in pairwise(bands.values())]
    is_even = min(steps) * max(steps) > 0 and max(steps) / min(steps) == 1
    is_sorted = min(steps) > 0 or max(steps) < 0
    if (is_even and len(bands) > FEWEST_BANDS) or (is_sorted and len(bands) >= 8):
        return False
    # A few numbers, or numbers in no order, are values if their columns have headings already.
    return any(all(cells.heading(title.at(n))[:1].isalpha() for n in bands) for title in above)


def is_remark(row: Row) -> bool:
    """A comment or a footer: words in the first cell, and nothing after it."""
    return cells.number(row.at(0)) is None and not any(map(str.strip, row.cells[1:]))


def says_percent(top: Sequence[Row], first: Row) -> bool:
    """By the title and header in `top`, or by the signs in the first row of values."""
    titled = any(_SAYS_PERCENT.search(cell) for row in top for cell in row.cells)
    headed = any("%" in cell and cells.wavelength_nm(cell) for r in top[-1:] for cell in r.cells)
    signs = sum(cell.rstrip().endswith("%") for cell in first.cells)
    return titled or headed or signs >= max(1, min(FEWEST_BANDS, len(first.cells) - 1))


def check_title(titles: Sequence[Row]) -> None:
    """Refuses a table whose title, or an entry such as `YUNITS=`, names another quantity."""
    for row in titles:
        last = next(filter(str.strip, reversed(row.cells)), "")
        if cells.names_other_quantity(quantity := re.split("[:=]", last)[-1]):
            raise NoSpectra(
                f"its spectra are not reflectance: row {row.number} says {quantity.strip():.40}; "
                "save them as reflectance"
            )


def locate_cell(head: Row, row: Row, column: int) -> str:
    title = cells.clean(head.at(column))[:40]
    return f"row {row.number}, column {column_letters(column)}" + (f" {title!r}" if title else "")


def check_width(columns: int, row: Row) -> None:
    """A stray separator shifts values to the wrong bands, and pushes the last past the header."""
    if any(cells.number(cell) is not None for cell in row.cells[columns:]):
        raise BadInput(
            f"row {row.number} has {len(row.cells)} cells, but the header has {columns} columns; "
            "each column needs a heading, and a cell that holds the separator needs quotes"
        )


def _heads_values(rows: Sequence[Row]) -> bool:
    """Whether the first row's wavelengths all have a value below them, and no other wavelength."""
    below = [rows[-1].at(n) for n, cell in enumerate(rows[0].cells) if cells.wavelength_nm(cell)]
    return all(cells.number(cell) is not None and not cells.wavelength_nm(cell) for cell in below)


@dataclass
class Header:
    """`bands` pairs each wavelength with its column, shortest first. `names` is best first."""

    row: Row
    bands: Bands
    others: list[int]
    fields: dict[str, int]
    names: list[int]

    @classmethod
    def of(cls, row: Row, below: Sequence[Row]) -> "Header":
        header = cls.declared(row, list(map(cells.wavelength_nm, row.cells)))
        header._check_bands(below[:_SAMPLE_ROWS])
        return header

    @classmethod
    def declared(cls, row: Row, wavelengths: Sequence[float | None]) -> "Header":
        """For a format that states each column's wavelength, or that it has none."""
        bands = sorted((nm, column) for column, nm in enumerate(wavelengths) if nm)
        others = [column for column, nm in enumerate(wavelengths) if not nm]
        headings = {column: cells.heading(row.at(column)) for column in others}

        def columns(patterns: Sequence[str]) -> list[int]:
            found = [n for one in patterns for n in others if re.fullmatch(one, headings[n])]
            if len(found) > 1 and (twice := headings[found[0]]) == headings[found[1]]:
                raise BadInput(f"row {row.number} has two columns named {twice!r}")
            return found

        fields = {name: found[0] for name, each in _FIELDS.items() if (found := columns(each))}
        return cls(row, bands, others, fields, columns(_NAMES))

    @cached_property
    def width(self) -> int:
        return max(n for n, cell in enumerate(self.row.cells, 1) if cell.strip())

    def locate(self, row: Row, column: int) -> str:
        return locate_cell(self.row, row, column)

    def _check_bands(self, below: Sequence[Row]) -> None:
        """A mistyped heading would otherwise drop its band in silence."""
        for (nm, _), (next_nm, column) in pairwise(self.bands):
            if nm == next_nm:
                raise BadInput(f"{self.locate(self.row, column)}: {nm:g} nm stands twice")
        for bands in (self.bands, self.bands[::-1]):
            gap, *steps = (abs(one[0] - other[0]) for one, other in pairwise(bands))
            if len(steps) >= FEWEST_BANDS and gap >= _STRAY_STEPS * max(steps):
                raise BadInput(
                    f"{self.locate(self.row, bands[0][1])}: the heading is {gap:g} nm from the "
                    "nearest wavelength; correct it, or remove the column"
                )
        in_order = sorted(self.bands, key=lambda band: band[1])
        for column in self.others:
            if self._is_lost_band(column, in_order, below):
                raise BadInput(
                    f"{self.locate(self.row, column)}: the heading is no wavelength; correct it, "
                    "or name the column with a word"
                )

    def _is_lost_band(self, column: int, in_order: Bands, below: Sequence[Row]) -> bool:
        """Whether a column among or beside the bands holds numbers under a broken heading."""
        first, last = in_order[0][1], in_order[-1][1]
        if not first - 1 <= column <= last + 1:
            return False
        values = [value for row in below if (value := cells.number(row.at(column))) is not None]
        title, among = cells.clean(self.row.at(column)), first < column < last
        if not values:
            return False
        if _NAMELESS.fullmatch(title):
            return among or not all(map(float.is_integer, values))  # those number the rows
        (inner_nm, _), (end_nm, end) = in_order[1::-1] if column < first else in_order[-2:]
        prefix = re.split(r"\d", cells.clean(self.row.at(end)))[0]
        if _MISTYPED.fullmatch(title.removeprefix(prefix)):
            return True
        if among:
            return not title[0].isalpha() or bool(re.search(r"\d{3}", title))
        return f"{2 * end_nm - inner_nm:g}" in re.findall(r"\d+(?:\.\d+)?", title)
