"""Spectra files as instruments' software and people save them. Only BadInput comes out."""

from slabtrace_models.readers.formats import NoSpectra, is_spectra_file, parse_spectra, read_spectra
from slabtrace_models.readers.scale import Scale
from slabtrace_models.readers.spectrum import NamedSpectrum

__all__ = [
    "NamedSpectrum",
    "NoSpectra",
    "Scale",
    "is_spectra_file",
    "parse_spectra",
    "read_spectra",
]
