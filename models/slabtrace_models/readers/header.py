"""Finding a table's header below any title rows, and what each of its columns holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells

Bands = list[tuple[float, int]]

TITLE_ROWS = 200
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
_MISTYPED = re.compile(r"\d[\dOolI]{2}")


class Row(NamedTuple):
    """`number` is the one that an editor or a spreadsheet shows."""

    number: int
    cells: list[str]

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Place(NamedTuple):
    """The header's index among the rows, and the column of wavelengths if spectra run down."""

    row: int
    wavelength_column: int | None = None


def find_header(rows: Sequence[Row]) -> Place | None:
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
                            f"{_letters(column)}; put a word before the samples' numbers"
                        )
                    return Place(index, column)
    return Place(counts.index(most)) if most >= FEWEST_BANDS else None


@dataclass
class Header:
    """`bands` pairs each wavelength with its column, shortest first."""

    row: Row
    bands: Bands
    fields: dict[str, int]
    others: list[int]

    @classmethod
    def of(cls, row: Row, below: Row) -> "Header":
        wavelengths = list(map(cells.wavelength_nm, row.cells))
        bands = sorted((nm, column) for column, nm in enumerate(wavelengths) if nm)
        others = [column for column, nm in enumerate(wavelengths) if not nm]
        header = cls(row, bands, {}, others)
        header._check_bands(below)
        headings = list(map(cells.heading, row.cells))
        for field, names in _FIELDS.items():
            if name := next((name for name in names if name in headings), None):
                if headings.count(name) > 1:
                    raise BadInput(f"row {row.number} has two columns named {name!r}")
                header.fields[field] = headings.index(name)
        return header

    def locate(self, row: Row, column: int) -> str:
        title = cells.clean(self.row.at(column))[:40]
        return f"row {row.number}, column {_letters(column)}" + (f" {title!r}" if title else "")

    def _check_bands(self, below: Row) -> None:
        """A slip in a heading would otherwise drop its band in silence."""
        for (nm, _), (next_nm, column) in pairwise(self.bands):
            if nm == next_nm:
                raise BadInput(f"{self.locate(self.row, column)}: {nm:g} nm stands twice")
        columns = [column for _, column in self.bands]
        first, last = min(columns), max(columns)
        for column in self.others:
            title = self.row.at(column).strip()
            among = first < column < last and not title[:1].isalpha()
            beside = column in (first - 1, last + 1) and _MISTYPED.match(title)
            if (among or beside) and cells.number(below.at(column)) is not None:
                raise BadInput(f"{self.locate(self.row, column)}: the heading is no wavelength")


def _letters(column: int) -> str:
    """A spreadsheet's name for a column."""
    before, last = divmod(column, len(ascii_uppercase))
    return (_letters(before - 1) if before else "") + ascii_uppercase[last]
