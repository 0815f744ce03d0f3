"""Spectra from a table's rows, whether it came as text or as a sheet."""

import re
from collections.abc import Iterator, Sequence

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key
from slabtrace_models.readers import cells, spectramagic
from slabtrace_models.readers.header import FEWEST_BANDS, Bands, Header, find_header
from slabtrace_models.readers.scale import Scale, as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum
from slabtrace_models.readers.tables import Row

_SAYS_PERCENT = re.compile(r"%R\b|\bR ?\(?%|reflectance\W{0,3}(in )?(%|percent)", re.IGNORECASE)
_DECIMAL = re.compile(r"\d[.,]\d")
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}


def read_table(
    rows: Sequence[Row], scale: Scale | None, stated: Scale | None = None
) -> list[NamedSpectrum]:
    """Empty where the rows have no wavelengths for a header."""
    if (place := find_header(rows)) is None:
        return []
    head = rows[place.row]
    below = [row for row in rows[place.row + 1 :] if row.cells != head.cells]
    if not (body := [row for row in below if not _is_remark(row)]):
        return []
    if _says_percent(rows[: place.row + 1], body[0]):
        stated = Scale.PERCENT
    if place.wavelength_column is not None:
        found = list(_spectra_in_columns(head, body, place.wavelength_column))
        return as_fractions(found, scale, stated)
    header = Header.of(head, body)
    readings = list(_readings(header, below))
    found = [_spectrum_in_row(header, *reading, n) for n, reading in enumerate(readings, 1)]
    if spectramagic.is_list(header):
        numbers = [row.at(0).strip() for row, _ in readings]
        spectramagic.mark_pairs([one.spectrum for one in found], numbers)
        stated = stated or spectramagic.scale(header)
    return list(map(spectramagic.without_padding, as_fractions(found, scale, stated)))


def _is_remark(row: Row) -> bool:
    """A comment or a footer: words in the first cell, and nothing after it."""
    return cells.number(row.at(0)) is None and not any(map(str.strip, row.cells[1:]))


def _says_percent(top: Sequence[Row], first: Row) -> bool:
    titled = any(_SAYS_PERCENT.search(cell) for row in top for cell in row.cells)
    headed = any("%" in cell and cells.wavelength_nm(cell) for cell in top[-1].cells)
    signs = sum(cell.rstrip().endswith("%") for cell in first.cells)
    return titled or headed or signs >= min(FEWEST_BANDS, len(first.cells) - 1)


def _readings(header: Header, rows: Sequence[Row]) -> Iterator[tuple[Row, Bands]]:
    """Each row that is a reading, with its bands: all but empty columns and dashes at its ends."""
    bands = [band for band in header.bands if any(row.at(band[1]).strip() for row in rows)]
    for row in rows:
        values = [row.at(column) for _, column in bands]
        if _is_header(values):
            raise BadInput(
                f"row {row.number} is another header than row {header.row.number}; "
                "give each table a file or a sheet of its own"
            )
        if _is_remark(row) or not any(cell.strip("- ") for cell in values):
            if len(_DECIMAL.findall(" ".join(row.cells))) >= len(header.bands):
                raise BadInput(f"row {row.number}: its values are not in the header's columns")
        elif not _is_summary(header, row):
            start, stop = 0, len(values)
            while cells.is_dashes(values[start]):
                start += 1
            while cells.is_dashes(values[stop - 1]):
                stop -= 1
            yield row, bands[start:stop]


def _is_header(values: Sequence[str]) -> bool:
    middle = values[len(values) // 2 - 1 :][:FEWEST_BANDS]
    return bool(middle) and all(
        (cells.wavelength_nm(cell) or 0) > 100 * limits.MAX_REFLECTANCE for cell in middle
    )


def _is_summary(header: Header, row: Row) -> bool:
    """A spreadsheet's row of totals: that one word, beside numbers alone."""
    others = (name_key(row.at(column)) for column in header.others)
    words = [word.rstrip(":") for word in others if word[:1].isalpha()]
    return len(words) == 1 and words[0] in _SUMMARIES


def _spectrum_in_row(header: Header, row: Row, bands: Bands, n: int) -> RawSpectrum:
    def locate(band: int) -> str:
        return header.locate(row, bands[band][1])

    def field(name: str) -> tuple[str, str]:
        column = header.fields.get(name)
        return ("", "") if column is None else (row.at(column), header.locate(row, column))

    _check_width(header.row, row)
    values = cells.numbers([row.at(column) for _, column in bands], locate)
    label, specimen = cells.text(*field("label")), cells.text(*field("specimen"))
    # SpectraMagic puts the mode under whatever heading comes next, so any cell may name it.
    modes = [cell for column in header.others if len(cell := row.at(column).strip()) == 3]
    finish = cells.text(*field("finish"))
    spectrum = NamedSpectrum(
        name=cells.text(*field("name")) or specimen or label or _first_words(header, row, n),
        wavelengths_nm=[nm for nm, _ in bands],
        reflectance=values,
        specular=cells.specular_column(field("specular")[0]) or cells.specular(" ".join(modes)),
        label=label,
        specimen=specimen,
        finish=finish and name_key(finish),
        wet=cells.wet(*field("wet")),
    )
    return RawSpectrum(spectrum, locate)


def _first_words(header: Header, row: Row, n: int) -> str:
    words = 0 in header.others and cells.text(row.at(0), header.locate(row, 0))
    return words or f"spectrum {n}"


def _check_width(head: Row, row: Row) -> None:
    """A stray separator shifts values to the wrong bands, and pushes the last past the header."""
    width = len(head.cells)
    while not head.cells[width - 1].strip():
        width -= 1
    if any(cells.number(cell) is not None for cell in row.cells[width:]):
        raise BadInput(
            f"row {row.number} has {len(row.cells)} cells, but the header has {width} columns; "
            "each column needs a heading, and a cell that holds the separator needs quotes"
        )


def _spectra_in_columns(head: Row, body: Sequence[Row], nm_column: int) -> Iterator[RawSpectrum]:
    header = Header(head, [], {}, [])
    bands: dict[float, Row] = {}
    for row in body:
        _check_width(head, row)
        nm = cells.wavelength_nm(row.at(nm_column))
        if nm is None or bands.setdefault(nm, row) is not row:
            fault = "stands twice; give each spectrum a column" if nm else "is not a wavelength"
            raise BadInput(f"{header.locate(row, nm_column)}: {row.at(nm_column)!r:.40} {fault}")
    if len(bands) > limits.MAX_BANDS:
        raise BadInput(f"the table has {len(bands)} bands; the limit is {limits.MAX_BANDS}")
    for column in range(nm_column):
        values = [cells.number(row.at(column)) for row in body]
        if None not in values and any(value % 1 for value in values if value):
            raise BadInput(
                f"{header.locate(head, column)}: spectra go to the right of the wavelengths; "
                "move the column or remove it"
            )
    for column in range(nm_column + 1, len(head.cells)):
        if any(row.at(column).strip() for row in body):
            yield _spectrum_in_column(header, dict(sorted(bands.items())), column)


def _spectrum_in_column(header: Header, bands: dict[float, Row], column: int) -> RawSpectrum:
    rows = list(bands.values())

    def locate(band: int) -> str:
        return header.locate(rows[band], column)

    name = cells.text(header.row.at(column), header.locate(header.row, column)) or "spectrum"
    values = cells.numbers([row.at(column) for row in rows], locate)
    return RawSpectrum(NamedSpectrum(name, list(bands), values, cells.specular(name)), locate)
