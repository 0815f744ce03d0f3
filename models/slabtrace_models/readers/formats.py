"""Chooses a reader by what a file holds, since programs give their exports any ending."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path, PurePath

from slabtrace.errors import BadInput
from slabtrace_models.readers import spectra_in_columns, spectra_in_rows
from slabtrace_models.readers.context import NoSpectra, ReadContext, Scale
from slabtrace_models.readers.header import find_header
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.tables import Row, decode_text, delimited, read_limited, workbook
from slabtrace_models.readers.vendors import cgats, cxf, mif, ocean_optics, qtx

_SUFFIXES = {
    *(".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm"),
    *(".qtx", ".cxf", ".mxf", ".cgats", ".ti3", ".sp", ".mif", ".ttt", ".trt"),
}
# The first whose `MARK` is found in the text reads it.
_TEXT_FORMATS = (cxf, mif, qtx, cgats, ocean_optics)

_DECIMAL = re.compile(r"(?<![\d.,:])\d+[.,]\d+(?:[eE][-+]?\d+)?")
_NUMBERS = re.compile(r"(?:(?<![\d.])\d*\.\d+(?:[eE][-+]?\d+)?[\s,;|]+){16}")
_SPECTRAL_WORD = re.compile(r"spectr(um|al|a\b)|reflectance|wavelength|##XYDATA", re.IGNORECASE)
_FEWEST_VALUES = 16
_SEARCHED_CHARACTERS = 100_000


def has_spectra_suffix(path: Path) -> bool:
    """Whether the name promises spectra. A file of any other name may hold them too."""
    return path.suffix.lower() in _SUFFIXES


def read_spectra(
    path: Path,
    scale: Scale | None = None,
    encoding: str | None = None,
    on_bad_record: Callable[[BadInput], None] | None = None,
) -> list[NamedSpectrum]:
    """A file's spectra, at least one.

    Args:
        path: The file.
        scale: Overrules what the file says or suggests.
        encoding: That of a text file with no byte order mark.
        on_bad_record: Gets each bad record's error, and the other records are read. Without it,
            the first such error is raised.
    """
    return parse_spectra(read_limited(path), str(path), scale, encoding, on_bad_record)


def parse_spectra(
    data: bytes,
    name: str,
    scale: Scale | None = None,
    encoding: str | None = None,
    on_bad_record: Callable[[BadInput], None] | None = None,
) -> list[NamedSpectrum]:
    """As `read_spectra`, for the bytes of the file `name`."""
    context = ReadContext(os.fsencode(PurePath(name).stem).decode(errors="replace"), scale)
    try:
        spectra = _parse(data, encoding, context)
    except BadInput as error:
        raise type(error)(f"{name}: {error}") from None
    for fault in context.faults:
        if not (spectra and on_bad_record):
            raise BadInput(f"{name}: {fault}")
        on_bad_record(BadInput(f"{name}: {fault}"))
    if not spectra:
        raise NoSpectra(
            f"{name}: the file holds no spectra. A table needs reflectance in a column for each "
            "wavelength, headed like 400, 400nm or R400; L*a*b* or RGB values are not enough"
        )
    return spectra


def _parse(data: bytes, encoding: str | None, context: ReadContext) -> list[NamedSpectrum]:
    if not data:
        raise NoSpectra("the file is empty")
    if workbook.is_workbook(data):
        return _read_workbook(data, context)
    text = decode_text(data, cxf.declared_encoding(data) or encoding)
    if reader := next((one for one in _TEXT_FORMATS if one.MARK.search(text)), None):
        spectra: list[NamedSpectrum] = reader.parse(text, context)
    else:
        rows = delimited.read(text, _has_spectra, context.faults.append)
        if not (spectra := _read_table(rows, context)) and not context.faults:
            _check_header_is_not_missing(rows)
    if not (spectra or context.faults or reader is cgats):
        _check_form_is_known(text[:_SEARCHED_CHARACTERS])
    return spectra


def _read_workbook(data: bytes, context: ReadContext) -> list[NamedSpectrum]:
    spectra, tables = [], workbook.read(data)
    for title, rows in tables:
        sheet = ReadContext(context.stem, context.scale)
        with sheet.record():
            spectra += _read_table(rows, sheet)
        context.faults += [f"sheet {title!r}: {fault}" for fault in sheet.faults]
    for table in () if spectra or context.faults else tables:
        _check_header_is_not_missing(table.rows)
    return spectra


def _has_spectra(rows: Sequence[Row]) -> bool:
    return spectra_in_columns.find_layout(rows) is not None or find_header(rows) is not None


def _read_table(rows: Sequence[Row], context: ReadContext) -> list[NamedSpectrum]:
    if layout := spectra_in_columns.find_layout(rows):
        return spectra_in_columns.read(rows, layout, context)
    return spectra_in_rows.read(rows, context)


def _check_header_is_not_missing(rows: Sequence[Row]) -> None:
    """A long row of decimals with no row of words above it is a spectrum without wavelengths."""
    for row in islice(rows, 50):
        filled = [cell.strip() for cell in row.cells if cell.strip()]
        if sum(bool(_DECIMAL.fullmatch(cell)) for cell in filled) >= _FEWEST_VALUES:
            raise NoSpectra(
                f"the header is missing: row {row.number} looks like a spectrum, but no row above "
                "it gives the wavelengths. Export it again with the column headings"
            )
        if len(filled) >= _FEWEST_VALUES:
            return


def _check_form_is_known(text: str) -> None:
    speaks_of_spectra = _SPECTRAL_WORD.search(text) and len(_DECIMAL.findall(text)) >= 30
    if speaks_of_spectra or _NUMBERS.search(text):
        raise NoSpectra(
            "the file seems to hold spectra, but in a form that is not read. Export them as a "
            "table with wavelengths for headings, or as CxF3, CGATS or QTX"
        )
