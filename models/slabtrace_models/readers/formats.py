"""Chooses a reader by what a file holds, since programs give their exports any ending."""

from pathlib import Path

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers import cgats, cxf, qtx
from slabtrace_models.readers.header import find_header
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.table import read_table
from slabtrace_models.readers.tables import decode_text, delimited, workbook

ENDINGS = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".qtx", ".cxf", ".cgats", ".ti3"}


class NoSpectra(BadInput):
    """The file is about something else, such as notes or colour values alone."""


def is_spectra_file(path: Path) -> bool:
    """By its name alone. Hidden files and Excel's lock files are not."""
    return path.suffix.lower() in ENDINGS and not path.name.startswith((".", "~$"))


def read_spectra(path: Path, scale: Scale | None = None) -> list[NamedSpectrum]:
    """A file's spectra, at least one. `scale` overrules what the file says or suggests."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.MAX_SPECTRA_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    return parse_spectra(data, str(path), scale)


def parse_spectra(data: bytes, name: str, scale: Scale | None = None) -> list[NamedSpectrum]:
    """As `read_spectra`, for an upload. `name` only heads the error messages."""
    try:
        spectra = _parse(data, scale)
    except BadInput as error:
        raise type(error)(f"{name}: {error}") from None
    if not spectra:
        raise NoSpectra(
            f"{name}: the file holds no spectra. A table needs reflectance in a column for each "
            "wavelength, headed like 400, 400nm or R400; L*a*b* values alone are not enough"
        )
    return spectra


def _parse(data: bytes, scale: Scale | None) -> list[NamedSpectrum]:
    if not data:
        raise NoSpectra("the file is empty")
    if workbook.is_workbook(data):
        return [one for table in workbook.read(data) for one in read_table(table.rows, scale)]
    text = decode_text(data)
    if text.lstrip().startswith("<"):
        return cxf.parse(text, scale)
    if qtx.BLOCK.search(text):
        return qtx.parse(text, scale)
    if cgats.FORMAT.search(text):
        return cgats.parse(text, scale)
    return read_table(delimited.read(text, find_header), scale)
