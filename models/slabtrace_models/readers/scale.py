"""Percent or fractions: decided once for a whole table, since one dark reading cannot tell."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NoReturn

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.messages import check_curve
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

# A glossy white passes 1 by a little. From here to MAX_REFLECTANCE it may be a black in percent.
BRIGHTEST_FRACTION = 1.2
# No stone stays below this in percent, so such a row in a table of percents is likely fractions.
DARKEST_PERCENT = 0.4
# This many high values in a reading are no slip of the hand.
_WITNESSES = 3


class Scale(StrEnum):
    PERCENT = "percent"
    FRACTION = "fraction"


def as_fractions(
    found: Sequence[RawSpectrum], scale: Scale | None, stated: Scale | None
) -> list[NamedSpectrum]:
    """The checked spectra. `scale` is the user's word, and `stated` the file's or its format's."""
    if not found:
        return []
    scale = scale or _scale_of(found, stated)
    full = 100 if scale is Scale.PERCENT else 1
    for one in found:
        spectrum = one.spectrum
        for extreme in (min, max):
            value = extreme(spectrum.reflectance)
            if not limits.MIN_REFLECTANCE <= value / full <= limits.MAX_REFLECTANCE:
                raise BadInput(f"{_cite(one, extreme)} is no reflectance on the {scale} scale")
        if scale is Scale.PERCENT:
            # Rounding makes 6.46% the same float as 0.0646.
            spectrum.reflectance = [round(value / 100, 12) for value in spectrum.reflectance]
        check_curve(spectrum.wavelengths_nm, spectrum.reflectance)
    return [one.spectrum for one in found]


def _scale_of(found: Sequence[RawSpectrum], stated: Scale | None) -> Scale:
    brightest, darkest = max(found, key=_peak), min(found, key=_peak)
    high, low = _cite(brightest, max), f"{_cite(darkest, max)}, the highest of its reading,"
    too_dark = _peak(darkest) < DARKEST_PERCENT
    if stated is Scale.PERCENT:
        if too_dark and _peak(brightest) <= BRIGHTEST_FRACTION:
            _refuse(f"the file should hold percent, but {low} looks like a fraction")
        return Scale.PERCENT
    if _peak(brightest) <= (limits.MAX_REFLECTANCE if stated else BRIGHTEST_FRACTION):
        return Scale.FRACTION
    if _peak(brightest) <= limits.MAX_REFLECTANCE:
        _refuse(f"{high}, the highest value, may be a black stone in percent or a glare")
    if not any(map(_is_percent, found)):
        _refuse(f"{high} looks like percent, but the rest like fractions")
    if too_dark:
        _refuse(f"{high} looks like percent, but {low} like a fraction")
    return Scale.PERCENT


def _refuse(doubt: str) -> NoReturn:
    raise BadInput(
        f"the scale is ambiguous: {doubt}. "
        "Correct the file, or give --scale percent or --scale fraction"
    )


def _peak(one: RawSpectrum) -> float:
    return max(one.spectrum.reflectance)


def _is_percent(one: RawSpectrum) -> bool:
    return sorted(one.spectrum.reflectance)[-_WITNESSES:][0] > BRIGHTEST_FRACTION


def _cite(one: RawSpectrum, extreme: Callable[[list[float]], float]) -> str:
    value = extreme(one.spectrum.reflectance)
    return f"{value:g} ({one.locate(one.spectrum.reflectance.index(value))})"
