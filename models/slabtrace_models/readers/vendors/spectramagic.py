"""Handles the peculiarities of Konica Minolta's SpectraMagic NX lists."""

from collections.abc import Sequence
from itertools import groupby
from statistics import fmean

from slabtrace_models.readers import cells
from slabtrace_models.readers.context import Scale
from slabtrace_models.readers.header import Header
from slabtrace_models.readers.spectrum import NamedSpectrum

_LISTED_NM = list(range(360, 741, 10))
_MEASURED = slice(4, 35)  # a CM-700d's 400 to 700 nm
# On a matt face SCI and SCE are nearly equal, and noise can make SCE the brighter by this factor.
_NOISE = 1.02


def is_list(header: Header) -> bool:
    return "dataname" in map(cells.heading, header.row.cells)


def scale(header: Header) -> Scale | None:
    """Percent, unless the nameless first column is gone: then someone has reworked the list."""
    return Scale.PERCENT if cells.heading(header.row.at(0)) in ("", "unnamed0") else None


def mark_pairs(spectra: Sequence[NamedSpectrum], numbers: Sequence[str]) -> None:
    """Two rows with one number and name are SCI, then SCE, of one specimen."""
    rows = zip(numbers, spectra, strict=True)
    for _, group in groupby(rows, key=lambda row: (row[0], row[1].name)):
        pair = [spectrum for _, spectrum in group]
        if len(pair) == 2 and not (pair[0].specular or pair[1].specular):
            if fmean(pair[1].reflectance) > _NOISE * fmean(pair[0].reflectance):
                pair.reverse()
            pair[0].specular, pair[1].specular = "SCI", "SCE"


def without_padding(spectrum: NamedSpectrum) -> NamedSpectrum:
    """A CM-700d's list repeats its end values out to 360 and 740 nm. Those are no measurements."""
    if spectrum.wavelengths_nm == _LISTED_NM:
        inner = spectrum.reflectance[_MEASURED]
        if spectrum.reflectance == inner[:1] * 4 + inner + inner[-1:] * 4 and len(set(inner)) > 1:
            spectrum.wavelengths_nm = spectrum.wavelengths_nm[_MEASURED]
            spectrum.reflectance = inner
    return spectrum
