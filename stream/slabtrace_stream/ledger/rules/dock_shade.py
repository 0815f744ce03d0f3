"""Finds the pieces of a load that are off its shade, allowing for the scatter of readings.

Pieces are taken in the order in which they joined the load, and each is compared with the sound
ones before it. So the alert falls on the piece in hand, and a later shipment never changes an
earlier one's alerts.

Readings of grainy stone scatter by several CIEDE2000, so a difference counts only where it is over
the tolerance and also significant (a t-test on the load's pooled variance, with Bonferroni's
correction). The means of whole blocks and crates are compared too, since they scatter far less.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from math import dist, sqrt
from statistics import median
from typing import NamedTuple

from scipy.special import stdtrit

from slabtrace.records import Alert, Lab, LoadPiece
from slabtrace.shades.difference import delta_e
from slabtrace.shades.tolerance import LOOSEST, default_tolerance

# The chance that one comparison of a right load's pieces, or of its groups, stops it.
_FALSE_ALARM_RATE = 0.001
# From a few readings, Student's t allows for any scatter at all, and would let any difference pass.
# So the allowance is capped: as if so many more readings had shown this scatter, or the measured.
_PRIOR_DEGREES, _PRIOR_SCATTER = 8, 3.6
# A piece is compared with this many sound shades: those farthest from the mean.
_REFERENCES = 24
# The default tolerance is taken from the load's first shades, which bounds its cost.
_SHADES_FOR_DEFAULT = 32
# CIEDE2000 is below this many times the Euclidean distance, which is far quicker to find.
_EUCLIDEAN_BOUND = 1.7


class _Shade(NamedTuple):
    """One distinct shade, with the first piece that has it. Pieces that inherit it count once."""

    lab: Lab
    piece: LoadPiece

    @property
    def id(self) -> str:
        return self.piece.id

    @property
    def readings(self) -> int:
        return self.piece.shade_readings or 1

    @property
    def groups(self) -> list[str]:
        named = (("block", self.piece.block), ("crate", self.piece.container))
        return [f"{kind} {name}" for kind, name in named if name]


@dataclass(frozen=True, slots=True)
class _WeightedSum:
    """Shades weighted by their numbers of readings."""

    readings: int = 0
    total: Lab = (0, 0, 0)

    @classmethod
    def of(cls, shades: Iterable[_Shade]) -> "_WeightedSum":
        result = cls()
        for shade in shades:
            result = result.plus(cls(1, shade.lab), shade.readings)
        return result

    def plus(self, other: "_WeightedSum", times: int = 1) -> "_WeightedSum":
        (l1, a1, b1), (l2, a2, b2) = self.total, other.total
        total = l1 + times * l2, a1 + times * a2, b1 + times * b2
        return _WeightedSum(self.readings + times * other.readings, total)

    @property
    def lab(self) -> Lab:
        """Their mean."""
        lightness, a, b = self.total
        return lightness / self.readings, a / self.readings, b / self.readings


class ShadeComparison:
    """One pass over pieces of one variety and finish, which gives `alerts` and the `tolerance`."""

    def __init__(self, pieces: Sequence[LoadPiece], tolerance: float | None) -> None:
        self._is_default = tolerance is None
        self.tolerance = tolerance or default_tolerance([])
        self._faults: dict[Lab, str | None] = {}
        self._first: list[_Shade] = []
        self._within_blocks: list[float] = []
        self._squares, self._degrees = 0.0, 0
        self._references: list[_Shade] = []
        self._sound = _WeightedSum()
        self._sound_in: dict[str, _WeightedSum] = defaultdict(_WeightedSum)
        self._all_in: dict[str, _WeightedSum] = defaultdict(_WeightedSum)
        for _, together in groupby(sorted(pieces, key=lambda p: (_turn(p), p.id)), _turn):
            new: dict[Lab, _Shade] = {}
            for piece in together:
                if (lab := piece.lab) and lab not in self._faults and lab not in new:
                    new[lab] = _Shade(lab, piece)
            if new:
                self._add(list(new.values()))
        faults = ((piece.id, piece.lab and self._faults[piece.lab]) for piece in pieces)
        self.alerts = [Alert("off_shade", f"{id_} {fault}", id_) for id_, fault in faults if fault]

    @property
    def resolution(self) -> float:
        """The least difference between two typical pieces that scatter does not explain."""
        if (count := len(self._faults)) < 2:
            return 0
        readings = median(shade.readings for shade in self._references) if self._references else 1
        return self._noise(count * (count - 1)) * sqrt(2 / readings)

    def _add(self, shades: list[_Shade]) -> None:
        """Among pieces that joined together, the most typical come first."""
        centre = [median(axis) for axis in zip(*(shade.lab for shade in shades), strict=True)]
        shades.sort(key=lambda shade: round(dist(shade.lab, centre), 6))
        self._update_scatter(shades)
        sound = [shade for shade in shades if self._check_piece(shade, centre)]
        self._check_groups(sound)

    def _update_scatter(self, shades: list[_Shade]) -> None:
        for shade in shades:
            if (error := shade.piece.shade_error) is not None:
                readings = shade.readings
                self._squares += error**2 * readings * (readings - 1)
                self._degrees += readings - 1
        if self._is_default and (room := _SHADES_FOR_DEFAULT - len(self._first)):
            for shade in sorted(shades, key=lambda shade: shade.id)[:room]:
                block = shade.piece.block
                siblings = (other for other in self._first if block and other.piece.block == block)
                self._within_blocks += [delta_e(shade.lab, other.lab) for other in siblings]
                self._first.append(shade)
            self.tolerance = default_tolerance(self._within_blocks)

    def _check_piece(self, shade: _Shade, centre: list[float]) -> bool:
        count = max(len(self._faults) + 1, 2)
        noise = self._noise(count * (count - 1))
        gaps = [
            (gap, other.id)
            for other in self._references
            if (gap := _gap(shade, other, self._pair_tolerance(shade, other), noise))
        ]
        if gaps:
            gap, other_id = max(gaps)
            self._faults[shade.lab] = (
                f"differs in shade from {other_id} by ΔE {gap:.1f}{self._limit_text}"
            )
            return False
        self._faults[shade.lab] = None
        self._references.append(shade)
        if len(self._references) > _REFERENCES:
            mean = self._sound.lab if self._sound.readings else centre
            self._references.remove(min(self._references, key=lambda r: dist(r.lab, mean)))
        return True

    def _check_groups(self, shades: list[_Shade]) -> None:
        """Compares the mean of each block and crate with that of the sound pieces outside it."""
        for shade in shades:
            for group in shade.groups:
                self._all_in[group] = self._all_in[group].plus(_WeightedSum.of([shade]))
        noise = self._noise(2 * len(self._faults))
        rank: dict[tuple[str, ...], int] = {}
        for shade in shades:
            rank.setdefault(tuple(shade.groups), len(rank))
        for shade in sorted(shades, key=lambda shade: rank[tuple(shade.groups)]):
            faults = (self._group_fault(group, noise) for group in shade.groups)
            if fault := next(filter(None, faults), None):
                self._faults[shade.lab] = fault
                continue
            own = _WeightedSum.of([shade])
            self._sound = self._sound.plus(own)
            for group in shade.groups:
                self._sound_in[group] = self._sound_in[group].plus(own)
        self._references = [shade for shade in self._references if not self._faults[shade.lab]]

    def _group_fault(self, group: str, noise: float) -> str | None:
        own, rest = self._all_in[group], self._sound.plus(self._sound_in[group], -1)
        gap = rest.readings and _gap(own, rest, self.tolerance, noise)
        if not gap:
            return None
        return f"is of {group}, whose shade is ΔE {gap:.1f} from the rest{self._limit_text}"

    def _noise(self, comparisons: int) -> float:
        """The significant difference between two means, for a standard error of one reading."""
        if not self._degrees:
            return 0
        scatter = sqrt(self._squares / self._degrees)
        return min(
            _critical_t(self._degrees, comparisons) * scatter,
            _critical_t(self._degrees + _PRIOR_DEGREES, comparisons) * max(scatter, _PRIOR_SCATTER),
        )

    def _pair_tolerance(self, first: _Shade, second: _Shade) -> float:
        """The default holds for the means of blocks, whose single slabs may stray further."""
        have_blocks = first.piece.block is not None and second.piece.block is not None
        return LOOSEST if self._is_default and have_blocks else self.tolerance

    @property
    def _limit_text(self) -> str:
        return f"; the tolerance is {self.tolerance:g}"


def _gap(
    first: _Shade | _WeightedSum, second: _Shade | _WeightedSum, tolerance: float, noise: float
) -> float:
    """Their difference where it counts, else 0."""
    limit = max(tolerance, noise * sqrt(1 / first.readings + 1 / second.readings))
    if _EUCLIDEAN_BOUND * dist(first.lab, second.lab) <= limit:
        return 0
    gap = delta_e(first.lab, second.lab)
    return gap if round(gap, 2) > limit else 0


def _turn(piece: LoadPiece) -> tuple[bool, datetime, datetime]:
    """What has left sets the shade for what has not."""
    return piece.shipped is None, piece.shipped or piece.since, piece.since


@lru_cache(maxsize=4096)
def _critical_t(degrees: int, tails: int) -> float:
    return float(stdtrit(degrees, 1 - _FALSE_ALARM_RATE / tails))
