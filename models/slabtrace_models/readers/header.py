"""Finding a table's header below any title rows, and what each of its columns holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.tables.rows import TITLE_ROWS, Row, column_letters

Bands = list[tuple[float, int]]

FEWEST_BANDS = 3

# For each field, the headings that it may have. Where a table has several, the first wins.
_FIELDS = {
    "label": ("variety", "label"),
    "specimen": ("specimen", "specimenid", "slab", "slabid"),
    "name": ("name", "dataname", "samplename", "sample", "sampleid", "id"),
    "specular": ("specular", "specularcomponent"),
    "finish": ("finish",),
    "wet": ("wet",),
}
_WAVELENGTHS_HEADING = re.compile(r"(wavelengths?|wl|lambda|λ)(nm)?|nm")
# What is left of a wavelength after a slip of the hand. An angle of gloss is none.
_MISTYPED = re.compile(r"\d[\dOolI]{2}.*|(\d[^°]{1,3}|[OolI][\dOo]{2})[ (]*(nm)?\)?")
# What spreadsheets and pandas put in place of a heading.
_NAMELESS = re.compile(r"\W*|#.*[!?]|#N/A|(unnamed|column)\W*\d+", re.IGNORECASE)
# An end band this many times farther out than any other step has a wrong digit, or one too many.
_STRAY_STEPS = 20
_SAMPLE_ROWS = 50


class HeaderPosition(NamedTuple):
    """The header's index among the rows, and the column of wavelengths if spectra run down."""

    row: int
    wavelength_column: int | None = None


def find_header(rows: Sequence[Row]) -> HeaderPosition | None:
    head = rows[:TITLE_ROWS]
    counts = [len(set(map(cells.wavelength_nm, row.cells)) - {None}) for row in head]
    most = max(counts, default=0)
    for index, row in enumerate(head):
        for column, cell in enumerate(row.cells[:4]):
            if _WAVELENGTHS_HEADING.fullmatch(cells.heading(cell)):
                below = {cells.wavelength_nm(lower.at(column)) for lower in head[index + 1 :]}
                if len(below - {None}) >= FEWEST_BANDS:
                    if counts[index] >= FEWEST_BANDS:
                        raise BadInput(
                            f"row {row.number}: the wavelengths may be in this row or in column "
                            f"{column_letters(column)}; put a word before the samples' numbers"
                        )
                    return HeaderPosition(index, column)
    # Not simply the fullest row: the readings under an earlier header would pass for title rows.
    for index, count in enumerate(counts):
        if count >= FEWEST_BANDS and (count == most or _heads_values(head[index : index + 2])):
            return HeaderPosition(index)
    return None


def _heads_values(rows: Sequence[Row]) -> bool:
    """Whether the first row's wavelengths all have a value below them, and no other wavelength."""
    below = [rows[-1].at(n) for n, cell in enumerate(rows[0].cells) if cells.wavelength_nm(cell)]
    return all(cells.number(cell) is not None and not cells.wavelength_nm(cell) for cell in below)


@dataclass
class Header:
    """`bands` pairs each wavelength with its column, shortest first."""

    row: Row
    bands: Bands
    fields: dict[str, int]
    others: list[int]

    @classmethod
    def of(cls, row: Row, below: Sequence[Row]) -> "Header":
        wavelengths = list(map(cells.wavelength_nm, row.cells))
        bands = sorted((nm, column) for column, nm in enumerate(wavelengths) if nm)
        others = [column for column, nm in enumerate(wavelengths) if not nm]
        header = cls(row, bands, {}, others)
        header._check_bands(below[:_SAMPLE_ROWS])
        headings = list(map(cells.heading, row.cells))
        for field, names in _FIELDS.items():
            if name := next((name for name in names if name in headings), None):
                if headings.count(name) > 1:
                    raise BadInput(f"row {row.number} has two columns named {name!r}")
                header.fields[field] = headings.index(name)
        return header

    def locate(self, row: Row, column: int) -> str:
        title = cells.clean(self.row.at(column))[:40]
        return f"row {row.number}, column {column_letters(column)}" + (
            f" {title!r}" if title else ""
        )

    def _check_bands(self, below: Sequence[Row]) -> None:
        """A slip in a heading would otherwise drop its band in silence."""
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
