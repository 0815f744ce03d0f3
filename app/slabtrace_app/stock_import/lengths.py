"""Parses lengths as people write them in a stock list, into millimetres."""

import re
import unicodedata
from fractions import Fraction

from slabtrace.errors import BadInput

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}

# Each range spans less than a factor of 1,000, so only one reading of "2,850" can lie in it.
PLAUSIBLE_MM = {"length": (10, 9000), "width": (10, 9000), "thickness": (3, 2900)}

_UNITS = {
    "mm": r"mm|mil+[ií]m[eè]t(?:er|re|ro|ri)s?",
    "cm": r"cms?|[cz]ent[ií]m[eè]t(?:er|re|ro|ri)s?",
    "m": r"m|mts?|m[eè]t(?:er|re|ro|ri)s?",
    "in": r"in|inch(?:es)?|zoll|pulgadas|polegadas|pollici|pouces|[\"”″]|''",
}
_TRAILING_UNIT = re.compile(
    r"[\s(（\[,_/-]*(?:\b(?:in|en|em) )?(?:(?<![^\W\d_])|(?=[\"”″']))(?:"
    + "|".join(f"(?P<{unit}_>{words})" for unit, words in _UNITS.items())
    + r")\.?[)）\]]?$",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"(?:(\d+)[ -])?(\d+)/([1-9]\d*)")
_DECIMAL = re.compile(r"\d*[.,]?\d+")
_GROUPED = re.compile(r"([1-9]\d{0,2})([., '])(\d{3})(?:(?!\2)[.,](\d+))?")


def split_unit(text: str) -> tuple[str, str | None]:
    """A heading or a value without the unit that it ends in, and that unit.

    >>> split_unit("Thickness (cm)"), split_unit("Länge in mm"), split_unit("Item")
    (('Thickness', 'cm'), ('Länge', 'mm'), ('Item', None))
    """
    found = _TRAILING_UNIT.search(text := text.strip())
    if found is None or found.lastgroup is None:
        return text, None
    return text[: found.start()], found.lastgroup.rstrip("_")


def length_mm(side: str, text: str, unit: str | None) -> float:
    """One side of a slab. A unit in `text` outranks the column's `unit`.

    >>> length_mm("length", "2,850", "mm"), length_mm("length", "2,850", "m")
    (2850.0, 2850.0)
    >>> length_mm("thickness", '1 1/4"', None)
    31.75
    """
    number, own_unit = split_unit(text)
    readings = _readings(number)
    if not readings:
        raise BadInput(f"its {side} {text!r} is not a number")
    if not (unit := own_unit or unit):
        raise BadInput(f"its {side} {text!r} has no unit")
    least, most = PLAUSIBLE_MM[side]
    for reading in readings:
        if least <= (mm := round(reading * MM_PER_UNIT[unit], 2)) <= most:
            return mm
    raise BadInput(f"its {side} of {number} {unit} is not from {least} to {most:,} mm")


def _readings(text: str) -> list[float]:
    """The numbers that it may stand for, since a comma or a point may also group thousands."""
    spaced = re.sub(r"\s*([¼-¾⅛-⅞])", r" \1", text)
    text = unicodedata.normalize("NFKC", spaced).replace("⁄", "/").strip()
    if parts := _FRACTION.fullmatch(text):
        return [int(parts[1] or 0) + float(Fraction(int(parts[2]), int(parts[3])))]
    readings = [float(text.replace(",", "."))] if _DECIMAL.fullmatch(text) else []
    if parts := _GROUPED.fullmatch(text):
        readings.append(float(f"{parts[1]}{parts[3]}.{parts[4] or 0}"))
    return readings
