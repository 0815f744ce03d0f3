"""Percent or fractions: decided once for a whole table, since one dark reading cannot tell."""

from collections.abc import Callable, Sequence
from enum import StrEnum

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.messages import check_curve
from slabtrace_models.readers.spectrum import Found, NamedSpectrum

# A glossy white passes 1 by a little. From here to MAX_REFLECTANCE it may be a black in percent.
BRIGHTEST_FRACTION = 1.2
# No stone stays below this in percent, so such a row in a table of percents is likely fractions.
DARKEST_PERCENT = 0.4
# This many high values in a reading are no slip of the hand.
_WITNESSES = 3


class Scale(StrEnum):
    PERCENT = "percent"
    FRACTION = "fraction"


def as_fractions(found: Sequence[Found], scale: Scale | None) -> list[NamedSpectrum]:
    """The checked spectra. Without a `scale`, their values decide it."""
    if not found:
        return []
    scale = scale or _scale_of(found)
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


def _scale_of(found: Sequence[Found]) -> Scale:
    brightest, darkest = max(found, key=_peak), min(found, key=_peak)
    if _peak(brightest) <= BRIGHTEST_FRACTION:
        return Scale.FRACTION
    if _peak(brightest) <= limits.MAX_REFLECTANCE:
        doubt = f"{_cite(brightest, max)}, the highest value, may be a black stone or a glare"
    elif not any(map(_is_percent, found)):
        doubt = f"{_cite(brightest, max)} looks like percent, but the rest like fractions"
    elif _peak(darkest) < DARKEST_PERCENT:
        doubt = (
            f"{_cite(brightest, max)} looks like percent, but {_cite(darkest, max)}, "
            "the highest of its reading, like a fraction"
        )
    else:
        return Scale.PERCENT
    raise BadInput(
        f"the scale is ambiguous: {doubt}. "
        "Correct the file, or give --scale percent or --scale fraction"
    )


def _peak(one: Found) -> float:
    return max(one.spectrum.reflectance)


def _is_percent(one: Found) -> bool:
    return sorted(one.spectrum.reflectance)[-_WITNESSES:][0] > BRIGHTEST_FRACTION


def _cite(one: Found, extreme: Callable[[list[float]], float]) -> str:
    value = extreme(one.spectrum.reflectance)
    return f"{value:g} ({one.locate(one.spectrum.reflectance.index(value))})"
