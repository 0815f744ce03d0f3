"""The layout of the indexes, which the ledger writes and the dashboard reads.

In a key, None stands for any variety or location, and the empty string for the lack of one.
"""

from typing import Literal

from slabtrace.records import Lab, Record
from slabtrace.storage import keys

Facet = Literal["variety", "location", "crate"]


RECENT_IDS_KEPT = 10_000
NO_SHADE = -1
# A field of keys.AREAS counts the sized pieces above this bit, and their cm² below it.
ONE_SIZED = 1 << 40

_AXIS = 1 << 16


def scope(variety: str | None, location: str | None) -> str:
    """No name holds a control character, so no two scopes can be spelt alike."""
    return "\x1f".join("\x1e" if part is None else part for part in (variety, location))


def lot(variety: str, location: str | None = None) -> str:
    """The stock of one variety. The lot of all locations is scored by shade."""
    return keys.index(f"lot:{scope(variety, location)}")


def counts(facet: Facet, variety: str | None, location: str | None) -> str:
    """Names, scored by minus their pieces in stock, so that the largest come first."""
    return keys.index(f"by-{facet}:{scope(variety, location)}")


def stage(name: str) -> str:
    """The stock at a stage, scored by when it came there."""
    return keys.index(f"stage:{name}")


def recent(ids_key: str) -> str:
    """The IDs that joined a sorted set of IDs last, oldest first. Search catches up from it."""
    return f"{ids_key}:recent"


def area_cm2(record: Record) -> int | None:
    return None if record.area_m2 is None else round(record.area_m2 * 10_000)


def shade_score(lab: Lab | None) -> int:
    """L*, a* and b* in hundredths as one number, which sorts by lightness.

    >>> shade_of(shade_score((61.25, -3.5, 12.0)))
    (61.25, -3.5, 12.0)
    """
    if lab is None:
        return NO_SHADE
    score = max(0, round(lab[0] * 100))
    for axis in lab[1:]:
        score = score * _AXIS + min(max(round(axis * 100) + _AXIS // 2, 0), _AXIS - 1)
    return score


def shade_of(score: float) -> Lab:
    rest, b = divmod(int(score), _AXIS)
    lightness, a = divmod(rest, _AXIS)
    return lightness / 100, (a - _AXIS // 2) / 100, (b - _AXIS // 2) / 100
