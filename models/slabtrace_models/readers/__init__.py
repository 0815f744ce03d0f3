"""Reads spectra files as instruments' software and people save them. It raises only BadInput."""

from slabtrace_models.readers.context import NoSpectra, Scale
from slabtrace_models.readers.formats import has_spectra_suffix, parse_spectra, read_spectra
from slabtrace_models.readers.spectrum import NamedSpectrum

__all__ = [
    "NamedSpectrum",
    "NoSpectra",
    "Scale",
    "has_spectra_suffix",
    "parse_spectra",
    "read_spectra",
]
