"""Reads the text of OceanView, SpectraSuite, OOIBase32 and Jaz: a preamble, then a table."""

import re

from slabtrace_models.readers import cells, spectra_in_columns, spectra_in_rows
from slabtrace_models.readers.context import NoSpectra, ReadContext, Scale
from slabtrace_models.readers.spectra_in_columns import ColumnLayout
from slabtrace_models.readers.spectrum import NamedSpectrum
from slabtrace_models.readers.tables import Row, delimited

MARK = re.compile(r"^>{3,9}Begin [\w ]{0,20}Spectral Data<+.*", re.MULTILINE)

_NAME = re.compile(r"^Data\sfrom\s(.{1,250}?)(?:\.txt)?\sNode\b", re.MULTILINE)
_OTHER_QUANTITY = re.compile(
    r"^(XAxis mode: *(?!\s*Wavelength)\S.*|Jaz Absolute Irradiance.*"
    r"|(?:Graph Title|Processing Mode|Mode):.{0,40}(?:Absorbance|Irradiance|Scope).*)",
    re.MULTILINE | re.IGNORECASE,
)
# A Jaz writes wavelength, dark, reference, sample and the processed value.
_JAZ_HEADINGS = {"W": "nm", "D": "Dark [counts]", "R": "Reference [counts]"} | {
    "S": "Sample [counts]",
    "P": "Reflectance",
}


def parse(text: str, context: ReadContext) -> list[NamedSpectrum]:
    preamble, table = MARK.split(text, maxsplit=1)
    if other := _OTHER_QUANTITY.search(preamble):
        raise NoSpectra(
            f"its spectra are not reflectance by wavelength ({other[0].strip():.60}); "
            "save them as reflectance"
        )
    blank_preamble = "\n" * preamble.count("\n")  # keeps the rows' numbers
    rows = delimited.read(blank_preamble + table, lambda head: head and len(head[0].cells) > 1)
    if not rows:
        return []
    if len(rows[0].cells) > len(_JAZ_HEADINGS):
        return spectra_in_rows.read(rows, context)  # a time series
    named = _NAME.search(preamble)
    name = (named and cells.text(named[1], "the name")) or context.stem
    layout = ColumnLayout(None, 0, 0)
    if cells.number(rows[0].at(0)) is None:
        rows[0] = Row(rows[0].number, [_JAZ_HEADINGS.get(one, one) for one in rows[0].cells])
        layout = ColumnLayout(0, 1, 0)
    if layout.first_row == len(rows):
        return []
    own = ReadContext(name, context.scale, context.faults)
    return spectra_in_columns.read(rows, layout, own, Scale.PERCENT)
