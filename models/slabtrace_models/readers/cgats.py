"""CGATS.17: keywords, then one or more tables whose fields are declared before their data."""

import re
from collections.abc import Iterator

from slabtrace.errors import BadInput
from slabtrace_models.readers import cells
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.table import read_table
from slabtrace_models.readers.tables.rows import Row, gather

FORMAT = re.compile(r"^[ \t]*BEGIN_DATA_FORMAT\b", re.MULTILINE)

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')
_NORMS = {100.0: Scale.PERCENT, 1.0: Scale.FRACTION}


def parse(text: str, scale: Scale | None) -> list[NamedSpectrum]:
    spectra = []
    keywords: dict[str, float | None] = {}
    header = Row(0, [])
    lines = _lines(text)
    for number, line in lines:
        keyword, *values = _split(line) or [""]
        if keyword == "BEGIN_DATA_FORMAT":
            names = [name for _, line in _until("END_DATA_FORMAT", lines) for name in _split(line)]
            header = Row(number + 1, names)
        elif keyword == "BEGIN_DATA":
            rows = gather(_row(*line, len(header.cells)) for line in _until("END_DATA", lines))
            if (sets := keywords.pop("NUMBER_OF_SETS", None)) not in (None, len(rows)):
                raise BadInput(f"NUMBER_OF_SETS is {sets:g}, but the data has {len(rows)} rows")
            stated = _NORMS.get(keywords.get("SPECTRAL_NORM") or 0)
            spectra += read_table([header, *rows], scale, stated)
        elif keyword in ("NUMBER_OF_SETS", "SPECTRAL_NORM") and values:
            keywords[keyword] = cells.number(values[0])
    return spectra


def _lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            yield number, line


def _until(end: str, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        if line.split()[0] == end:
            return
        yield number, line
    raise BadInput(f"the file is cut short: {end} is missing")


def _split(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _TOKEN.findall(line)]


def _row(number: int, line: str, fields: int) -> Row:
    """The standard separates by any white space, but some files rely on tabs to hold names."""
    for values in (_split(line), [cell.strip('" ') for cell in line.strip().split("\t")]):
        if len(values) == fields:
            return Row(number, values)
    raise BadInput(f"row {number} does not have the {fields} values that the format declares")
