"""Reads CGATS.17: keywords, then one or more tables whose fields are declared before their data."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells, spectra_in_rows
from slabtrace_models.readers.context import NoSpectra, ReadContext, Scale
from slabtrace_models.readers.header import Header
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.tables.rows import Row, gather

MARK = re.compile(r"^[ \t]*BEGIN_DATA_FORMAT\b", re.MULTILINE)

_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(\S+)')
_NORMS = {100.0: Scale.PERCENT, 1.0: Scale.FRACTION}
_WAVELENGTH_FIELD = "SPECTRAL_NM"
_VALUE_FIELDS = {"SPECTRAL_PCT": Scale.PERCENT, "SPECTRAL_DEC": Scale.FRACTION}

Keywords = dict[str, float | None]


def parse(text: str, context: ReadContext) -> list[NamedSpectrum]:
    spectra = []
    keywords: Keywords = {}
    fields = Row(0, [])
    lines = _lines(text)
    for number, line in lines:
        keyword, *values = _split(line) or [""]
        if keyword == "BEGIN_DATA_FORMAT":
            declared = _until("END_DATA_FORMAT", lines, context)
            fields = Row(number + 1, [name for _, line in declared for name in _split(line)])
        elif keyword == "BEGIN_DATA":
            data = _until("END_DATA", lines, context)
            rows = gather(_rows(data, len(fields.cells), context))
            if (sets := keywords.pop("NUMBER_OF_SETS", None)) not in (None, len(data)):
                context.faults.append(
                    f"NUMBER_OF_SETS is {sets:g}, but the data has {len(data)} rows"
                )
            spectra += _read_table(fields, rows, keywords, context)
        elif keyword == "MEAS_TYPE" and "".join(values).startswith(("EMISSION", "AMBIENT")):
            raise NoSpectra(f"its spectra are not reflectance, but of a light ({line.strip():.40})")
        elif keyword.startswith(("NUMBER_OF_SETS", "SPECTRAL_")) and values:
            keywords[keyword] = cells.number(values[0])
    return spectra


def _read_table(
    fields: Row, rows: Sequence[Row], keywords: Keywords, context: ReadContext
) -> list[NamedSpectrum]:
    names = [name.upper() for name in fields.cells]
    by_field = (s for key, s in _VALUE_FIELDS.items() if any(n.startswith(key) for n in names))
    stated = _NORMS.get(keywords.get("SPECTRAL_NORM") or 0) or next(by_field, None)
    if _WAVELENGTH_FIELD in names and _VALUE_FIELDS.keys() & names:
        return _read_pairs(fields, rows, context, stated)
    wavelengths = _declared_grid(names, keywords)
    if not any(wavelengths):
        if any(name.startswith("SPEC") and name != "SPECIMEN" for name in names):
            raise NoSpectra("its spectral fields are in a form that is not read: no wavelengths")
        return []
    return spectra_in_rows.read_under(Header.declared(fields, wavelengths), rows, context, stated)


def _declared_grid(names: Sequence[str], keywords: Keywords) -> list[float | None]:
    """Each field's wavelength. Keywords give it exactly, where names are rounded or have none."""
    grid = list(map(cells.wavelength_nm, names))
    columns = [n for n, name in enumerate(names) if grid[n] or name in _VALUE_FIELDS]
    start, end = keywords.get("SPECTRAL_START_NM"), keywords.get("SPECTRAL_END_NM")
    if start and end and len(columns) > 1:
        step = (end - start) / (len(columns) - 1)
        exact = {column: round(start + step * band, 6) for band, column in enumerate(columns)}
        if all(abs((grid[column] or nm) - nm) < 1 for column, nm in exact.items()):
            return [exact.get(column) for column in range(len(names))]
    return grid


def _read_pairs(
    fields: Row, rows: Sequence[Row], context: ReadContext, stated: Scale | None
) -> list[NamedSpectrum]:
    """Each value follows its own wavelength: many pairs in a row, or a row for each pair."""
    names = [name.upper() for name in fields.cells]
    nm_columns = [n for n, name in enumerate(names) if name == _WAVELENGTH_FIELD]
    value_columns = [n for n, name in enumerate(names) if name in _VALUE_FIELDS]
    if len(nm_columns) != len(value_columns):
        raise BadInput(f"the format does not declare one value for each {_WAVELENGTH_FIELD}")
    others = sorted(set(range(len(names))) - {*nm_columns, *value_columns})

    def sample(row: Row) -> object:
        return row.number if len(nm_columns) > 1 else [row.at(column) for column in others]

    readings = []
    for _, group in groupby(rows, sample):
        first, *_ = parts = list(group)
        grid = [row.at(column) for row in parts for column in nm_columns]
        values = [row.at(column) for row in parts for column in value_columns]
        readings.append((grid, Row(first.number, [*map(first.at, others), *values])))
    spectra = []
    for grid, same_grid in groupby(readings, lambda reading: reading[0]):
        body = [row for _, row in same_grid]
        with context.record():
            wavelengths = cells.numbers(
                grid, f"row {body[0].number}, wavelength at index {{}}".format
            )
            head = Row(fields.number, [*map(fields.at, others), *grid])
            header = Header.declared(head, [*[None] * len(others), *wavelengths])
            spectra += spectra_in_rows.read_under(header, body, context, stated)
    return spectra


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line


def _until(
    end: str, lines: Iterator[tuple[int, str]], context: ReadContext
) -> list[tuple[int, str]]:
    """Where the end is missing, the last line may stop in mid-number, and is left out."""
    found: list[tuple[int, str]] = []
    for number, line in lines:
        if line.split(maxsplit=1)[0] == end:
            return found
        found.append((number, line))
    context.faults.append(f"the file is cut short: {end} is missing")
    return found[:-1]


def _split(line: str) -> list[str]:
    return [quoted.replace('""', '"') or bare for quoted, bare in _TOKEN.findall(line)]


def _rows(lines: Sequence[tuple[int, str]], fields: int, context: ReadContext) -> Iterator[Row]:
    """The standard separates by any white space, but some files rely on tabs to hold names."""
    for number, line in lines:
        values = _split(line)
        if "".join(values[fields:]).startswith("#"):  # a comment
            values = values[:fields]
        if len(values) != fields:
            values = [cell.strip('" ') for cell in line.strip().split("\t")]
        if len(values) == fields:
            yield Row(number, values)
        else:
            context.faults.append(
                f"row {number} does not have the {fields} values that the format declares "
                f"(it starts {' '.join(line.split()[:2]):.60})"
            )
