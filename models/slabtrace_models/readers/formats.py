"""Chooses a reader by what a file holds, since programs give their exports any ending."""

from pathlib import Path

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace_models.readers import cgats, cxf, delimited, qtx, workbook
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum

ENDINGS = {".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".qtx", ".cxf", ".cgats", ".ti3"}

_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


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
    if len(data) > (limit := limits.MAX_SPECTRA_FILE_BYTES):
        raise BadInput(f"the file is too large: the limit is {limit // limits.MEGABYTE} MB")
    if not data:
        raise NoSpectra("the file is empty")
    if data.startswith(_ZIP):
        return workbook.parse(data, scale)
    if data.startswith(_OLD_EXCEL):
        raise BadInput("this is an old or password-protected Excel file; save it as xlsx or CSV")
    text = _text(data)
    if text.lstrip().startswith("<"):
        return cxf.parse(text, scale)
    if qtx.BLOCK.search(text):
        return qtx.parse(text, scale)
    if cgats.FORMAT.search(text):
        return cgats.parse(text, scale)
    return delimited.parse(text, scale)


def _text(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None or "\0" in (text := str(match)):
        raise BadInput("the file holds no spectra: it is not UTF-8, UTF-16 or Windows-1252 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")
