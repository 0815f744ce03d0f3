"""Reads a table with a row for each spectrum and a column for each wavelength."""

import re
from collections.abc import Sequence
from math import isclose

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.names import name_key
from slabtrace_models.readers import cells
from slabtrace_models.readers.context import ReadContext, Scale
from slabtrace_models.readers.header import (
    FEWEST_BANDS,
    Bands,
    Header,
    check_title,
    check_width,
    find_header,
    is_remark,
    says_percent,
)
from slabtrace_models.readers.scale import as_fractions
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum
from slabtrace_models.readers.tables import Row
from slabtrace_models.readers.vendors import spectramagic

_DECIMAL = re.compile(r"\d[.,]\d")


def read(rows: Sequence[Row], context: ReadContext) -> list[NamedSpectrum]:
    """Empty where the rows have no wavelengths for a header."""
    if (index := find_header(rows)) is None:
        return []
    below = [row for row in rows[index + 1 :] if row.cells != rows[index].cells]
    if not (body := [row for row in below if not is_remark(row)]):
        return []
    stated = Scale.PERCENT if says_percent(rows[: index + 1], body[0]) else None
    if not stated:
        check_title(rows[:index])
    header = Header.of(rows[index], body)
    return read_under(header, _until_next_header(header, below, context), context, stated)


def read_under(
    header: Header, rows: Sequence[Row], context: ReadContext, stated: Scale | None
) -> list[NamedSpectrum]:
    bands = _bands_in_use(header, rows)
    found: list[RawSpectrum] = []
    numbers = []
    for row in rows:
        with context.record():
            if measured := _measured_bands(header, bands, row):
                found.append(_spectrum(header, row, measured, len(found) + 1))
                numbers.append(row.at(0).strip())
    if spectramagic.is_list(header):
        spectramagic.mark_pairs([one.spectrum for one in found], numbers)
        stated = stated or spectramagic.scale(header)
    return list(map(spectramagic.without_padding, as_fractions(found, context, stated)))


def _until_next_header(header: Header, rows: Sequence[Row], context: ReadContext) -> Sequence[Row]:
    """The rows below another header would be read on the wrong grid."""
    middle = header.bands[max(0, len(header.bands) // 2 - 1) :][:FEWEST_BANDS]
    for index, row in enumerate(rows):
        wavelengths = (cells.wavelength_nm(row.at(column)) or 0 for _, column in middle)
        if all(nm > 100 * limits.MAX_REFLECTANCE for nm in wavelengths):
            if _is_summary(header, row):
                continue
            if index == len(rows) - 1 and all(_is_sum(rows, column) for _, column in middle):
                return rows[:index]
            context.faults.append(
                f"row {row.number} is another header than row {header.row.number}, or holds no "
                "reflectance, so the rest is not read; give each table a file or a sheet of its own"
            )
            return rows[:index]
    return rows


def _is_sum(rows: Sequence[Row], column: int) -> bool:
    """Whether the last row holds the column's total, whatever it is called."""
    *values, total = (cells.number(row.at(column)) or 0 for row in rows)
    return isclose(sum(values), total, rel_tol=0.002)


def _bands_in_use(header: Header, rows: Sequence[Row]) -> Bands:
    """Without the columns that are empty throughout, unless every row was cut short before them."""
    width = max((len(row.cells) for row in rows), default=0)
    return [
        (nm, column)
        for nm, column in header.bands
        if column >= width or any(row.at(column).strip() for row in rows)
    ]


def _measured_bands(header: Header, bands: Bands, row: Row) -> Bands:
    """All but the dashes at the row's ends. Empty where the row is no reading."""
    values = [row.at(column) for _, column in bands]
    if is_remark(row) or not any(cell.strip("- ") for cell in values):
        if len(_DECIMAL.findall(" ".join(row.cells))) >= len(header.bands):
            raise BadInput(f"row {row.number}: its values are not in the header's columns")
        return []
    if _is_summary(header, row):
        return []
    start, stop = 0, len(values)
    while cells.is_dashes(values[start]):
        start += 1
    while cells.is_dashes(values[stop - 1]):
        stop -= 1
    return bands[start:stop]


def _is_summary(header: Header, row: Row) -> bool:
    """A spreadsheet's row of totals: that one word in place of a name, beside numbers alone."""
    words = [column for column in header.others if row.at(column).strip()[:1].isalpha()]
    if len(words) != 1 or not cells.names_summary(row.at(words[0])):
        return False
    naming = [column for column in _naming_columns(header) if row.at(column).strip("- ")]
    return not naming or words[0] in naming


def _spectrum(header: Header, row: Row, bands: Bands, n: int) -> RawSpectrum:
    name = _name(header, row)
    whose = f" (the reading {name!r})" if name else ""

    def locate(band: int) -> str:
        return header.locate(row, bands[band][1])

    def field(name: str) -> tuple[str, str]:
        column = header.fields.get(name)
        return ("", "") if column is None else (row.at(column), header.locate(row, column))

    try:
        for column in header.others:
            if cells.names_other_quantity(row.at(column)):
                raise BadInput(f"row {row.number} is not reflectance, but {row.at(column):.40}")
        check_width(header.width, row)
        values = cells.numbers([row.at(column) for _, column in bands], locate)
    except BadInput as error:
        raise BadInput(f"{error}{whose}") from None
    # SpectraMagic puts the mode under whatever heading comes next, so any cell may name it.
    modes = [cell for column in header.others if len(cell := row.at(column).strip()) == 3]
    finish = cells.text(*field("finish"))
    spectrum = NamedSpectrum(
        name=name or f"spectrum {n}",
        wavelengths_nm=[nm for nm, _ in bands],
        reflectance=values,
        specular=cells.specular_column(field("specular")[0]) or cells.specular(" ".join(modes)),
        label=cells.text(*field("label")),
        specimen=cells.text(*field("specimen")),
        finish=finish and name_key(finish),
        wet=cells.wet(*field("wet")),
    )
    return RawSpectrum(spectrum, locate)


def _name(header: Header, row: Row) -> str | None:
    for column in _naming_columns(header):
        if row.at(column).strip("- "):
            return cells.text(row.at(column), header.locate(row, column))
    return None


def _naming_columns(header: Header) -> list[int]:
    """Best first: a name, the specimen, the variety, or the row's first cell."""
    fields = [header.fields[name] for name in ("specimen", "label") if name in header.fields]
    return [*header.names, *fields, *(n for n in header.others[:1] if n == 0)]
