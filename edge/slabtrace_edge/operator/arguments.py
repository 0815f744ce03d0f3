"""Parses the sizes and the ranges of IDs that an operator scans or types."""

import re

from slabtrace.errors import BadInput
from slabtrace.messages import SizeMm

MAX_RANGE = 1000

_SIDE = r"(\d+(?:[.,]\d+)?)\s*"
_SIZE = re.compile(rf"{_SIDE}[x×*]\s*{_SIDE}[x×*]\s*{_SIDE}(mm|cm|m)?", re.IGNORECASE)
_MM_IN = {"mm": 1, "cm": 10, "m": 1000}
# Slabs are 2 or 3 cm thick, so a smaller number without its unit is likely not in millimetres.
_LEAST_PLAIN_MM = 5
_LONGEST_MM = 10_000
_THOUSANDS = re.compile(r"^([1-9])[.,](?=\d{3}$)")
_NUMBERED = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


def parse_size(text: str) -> SizeMm:
    """
    >>> parse_size("3,000x1.800x20"), parse_size("300 x 180 x 2,5 cm")
    ((3000.0, 1800.0, 20.0), (3000.0, 1800.0, 25.0))
    """
    if not (found := _SIZE.fullmatch(text.strip())):
        raise BadInput(f"{text!r} is no size: give length, width and thickness, as 3000x1800x20")
    *sides, unit = found.groups()
    factor = _MM_IN[(unit or "mm").lower()]
    if factor == 1:  # nobody measures stone to a micrometre
        sides = [_THOUSANDS.sub(r"\1", side) for side in sides]
    length, width, thickness = (round(float(s.replace(",", ".")) * factor, 3) for s in sides)
    if not unit and min(length, width, thickness) < _LEAST_PLAIN_MM:
        raise BadInput(f"the size {text} needs its unit: add mm, cm or m")
    if not all(0 < side <= _LONGEST_MM for side in (length, width, thickness)):
        raise BadInput(f"the size {text} has a side of 0, or of over 10 m")
    return length, width, thickness


def size_text(size: SizeMm) -> str:
    return "{:g} x {:g} x {:g} mm".format(*size)


def parse_range(text: str) -> list[str]:
    """
    >>> parse_range("B-1021/08..10"), parse_range("7a..9a")
    (['B-1021/08', 'B-1021/09', 'B-1021/10'], ['7a', '8a', '9a'])
    """
    first, dots, last = text.rpartition("..")
    if not dots:
        raise BadInput(f"{text!r} is no range: give its first and last ID, as B-1021/01..60")
    return ids_between(first.rstrip(". ").strip(), last.strip())


def ids_between(first: str, last: str) -> list[str]:
    """Both ends and all between. They differ in their last number, which may stand for `last`."""
    start, end = _NUMBERED.fullmatch(first), _NUMBERED.fullmatch(last)
    if not (start and end and (last == end[2] or (start[1], start[3]) == (end[1], end[3]))):
        raise BadInput(f"{first} and {last} make no range: only their last number may differ")
    if not 0 <= int(end[2]) - int(start[2]) < MAX_RANGE:
        raise BadInput(f"{first} to {last}: a range counts up, through at most {MAX_RANGE:,} IDs")
    numbers = range(int(start[2]), int(end[2]) + 1)
    return [f"{start[1]}{number:0{len(start[2])}}{start[3]}" for number in numbers]
