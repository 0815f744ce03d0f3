"""Tells percent from fractions, once for a whole table, since one dark reading cannot tell."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from math import inf
from typing import NoReturn

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.messages import check_curve
from slabtrace_models.readers.context import ReadContext, Scale
from slabtrace_models.readers.spectrum import NamedSpectrum, RawSpectrum

# A glossy white passes 1 by a little. From here to MAX_REFLECTANCE it may be a black in percent.
BRIGHTEST_FRACTION = 1.2
# No stone stays below this in percent, so such a row in a table of percents is likely fractions.
DARKEST_PERCENT = 0.4
# This many high values in a reading are not a typing mistake.
_FEWEST_HIGH = 3
# Air absorbs shorter wavelengths, so a detector shows only noise there.
_SHORTEST_NM = 200
# A lamp is weak outside these ranges, most of all for one pixel of a fibre spectrometer.
_RELIABLE_NM, _RELIABLE_FOR_PIXELS_NM = (360, 780), (400, 700)
_FEWEST_PIXELS = 200


class AmbiguousScale(BadInput):
    """The values may be percent or fractions, and only the user knows."""


def as_fractions(
    found: Sequence[RawSpectrum], context: ReadContext, stated: Scale | None
) -> list[NamedSpectrum]:
    """The sound spectra, without noisy ends. `stated` is the file's scale, or its format's."""
    if not found:
        return []
    reliable = [_reliable_part(one) for one in found]
    scale = context.scale or _scale_of(reliable, stated)
    spectra = []
    for one, part in zip(found, reliable, strict=True):
        with context.record():
            spectra.append(_scaled(one, part, scale))
    return spectra


def reliable_range_nm(wavelengths_nm: Sequence[float]) -> tuple[float, float]:
    """Within it an impossible value is an error. Outside, it is noise that ends the spectrum."""
    low, high = _RELIABLE_NM if len(wavelengths_nm) < _FEWEST_PIXELS else _RELIABLE_FOR_PIXELS_NM
    inside = bisect_right(wavelengths_nm, high) - bisect_left(wavelengths_nm, low)
    return (low, high) if inside >= _FEWEST_HIGH else (-inf, inf)


def _reliable_part(one: RawSpectrum) -> RawSpectrum:
    grid, values = one.spectrum.wavelengths_nm, one.spectrum.reflectance
    low, high = reliable_range_nm(grid)
    start, stop = bisect_left(grid, low), bisect_right(grid, high)
    if stop - start in (0, len(grid)):
        return one
    part = NamedSpectrum(one.spectrum.name, grid[start:stop], values[start:stop])
    return RawSpectrum(part, lambda band: one.locate(start + band))


def _scaled(one: RawSpectrum, reliable: RawSpectrum, scale: Scale) -> NamedSpectrum:
    full = 100 if scale is Scale.PERCENT else 1
    low, high = limits.MIN_REFLECTANCE * full, limits.MAX_REFLECTANCE * full
    for extreme in (min, max):
        if not low <= (value := extreme(reliable.spectrum.reflectance)) <= high:
            hint = "; if these are counts, save them as reflectance" * (value > 5 * high)
            raise BadInput(
                f"{_cite(reliable, extreme)} is no reflectance on the {scale} scale{hint}"
            )
    spectrum = one.spectrum
    if reliable is not one:
        grid, values = spectrum.wavelengths_nm, spectrum.reflectance
        start = grid.index(reliable.spectrum.wavelengths_nm[0])
        stop = start + len(reliable.spectrum.reflectance)
        while start and grid[start - 1] >= _SHORTEST_NM and low <= values[start - 1] <= high:
            start -= 1
        while stop < len(grid) and low <= values[stop] <= high:
            stop += 1
        spectrum.wavelengths_nm, spectrum.reflectance = grid[start:stop], values[start:stop]
    if scale is Scale.PERCENT:
        # Rounding makes 6.46% the same float as 0.0646.
        spectrum.reflectance = [round(value / 100, 12) for value in spectrum.reflectance]
    try:
        check_curve(spectrum.wavelengths_nm, spectrum.reflectance)
    except BadInput as error:
        raise BadInput(f"{one.locate(0)}: {error}") from None
    return spectrum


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
    raise AmbiguousScale(
        f"the scale is ambiguous: {doubt}. "
        "Correct the file, or give --scale percent or --scale fraction"
    )


def _peak(one: RawSpectrum) -> float:
    return max(one.spectrum.reflectance)


def _is_percent(one: RawSpectrum) -> bool:
    return sorted(one.spectrum.reflectance)[-_FEWEST_HIGH:][0] > BRIGHTEST_FRACTION


def _cite(one: RawSpectrum, extreme: Callable[[list[float]], float]) -> str:
    value = extreme(one.spectrum.reflectance)
    return f"{value:g} ({one.locate(one.spectrum.reflectance.index(value))})"
