"""The default shade tolerance, from the differences between slabs of one block."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from slabtrace.records import Lab
from slabtrace.shades.difference import delta_e

# In CIEDE2000. Under 3, neighbours on a floor read as one stone; over 5, as two.
TIGHTEST, LOOSEST = 3.0, 5.0
# A block's widest pair is seldom over this many times the lower quartile of its pairs. The
# quartile holds even where half of the slabs are of another shade (Rousseeuw and Croux's Qn).
_QUARTILES_IN_SPREAD = 7
_FEWEST_PAIRS = 3


def differences(labs: Iterable[Lab]) -> list[float]:
    """Between each two of one block's distinct shades."""
    return [delta_e(*pair) for pair in combinations(dict.fromkeys(labs), 2)]


def default_tolerance(within_blocks: Sequence[float]) -> float:
    """The tolerance that lets one block through, given such differences.

    >>> default_tolerance([]), default_tolerance([0.6, 0.7, 14.0])
    (3.0, 4.2)
    """
    if len(within_blocks) < _FEWEST_PAIRS:
        return TIGHTEST
    quartile = sorted(within_blocks)[len(within_blocks) // 4]
    return round(min(max(_QUARTILES_IN_SPREAD * quartile, TIGHTEST), LOOSEST), 1)
