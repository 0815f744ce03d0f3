"""A stone's shade: from its own readings, from its parent's, or from a camera."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from slabtrace.records import Lab, ShadeSource
from slabtrace.shades.camera import CameraCalibration
from slabtrace.shades.difference import delta_e
from slabtrace.storage.facts import Fact, Reading

# On grainy stone one or two 8 mm spots say less of a piece's shade than its slab's readings do.
_READINGS_TO_OUTWEIGH_A_PARENT = 4
# Readings that are further apart than this, or from another station or stage, are another visit.
_VISIT_GAP = timedelta(minutes=15)
# Two shades clearly differ at this many standard errors.
_STANDARD_ERRORS = 3.0
# One spot's scatter in CIEDE2000: the least that is assumed, and what is assumed where too few
# readings show it.
_LEAST_SCATTER, _USUAL_SCATTER = 1.5, 3.0
_DEGREES_TO_ESTIMATE = 2


class MeanShade(NamedTuple):
    """The mean of `readings`, and its standard error in CIEDE2000."""

    lab: Lab
    source: ShadeSource
    readings: int
    error: float | None


def shade_of(
    measurements: list[Fact],
    finish: str | None,
    inherited: MeanShade | None,
    cameras: Mapping[str, CameraCalibration],
) -> MeanShade | None:
    """From the dry measurements in the present finish: SCI readings, else SCE, else photos."""
    included: list[Fact] = []
    excluded: list[Fact] = []
    photos: list[Fact] = []
    for fact in measurements:
        message = fact.message
        if fact.lab_100 is None or getattr(message, "wet", False):
            continue
        if getattr(message, "finish", None) in (None, finish):
            if isinstance(message, Reading):
                (excluded if message.specular == "SCE" else included).append(fact)
            else:
                photos.append(fact)
    if inherited and inherited.source == "own":
        inherited = inherited._replace(source="inherited")
    by_readings = inherited if inherited and inherited.source != "camera" else None
    if readings := included or excluded:
        own = _latest_visits(readings, "own")
        is_weak = own.readings < _READINGS_TO_OUTWEIGH_A_PARENT
        return by_readings if by_readings and is_weak and not _differ(own, by_readings) else own
    if by_readings or not photos:
        return inherited
    camera = photos[-1].station
    raw = _latest_visits([fact for fact in photos if fact.station == camera], "camera")
    return raw._replace(lab=cameras[camera].apply(raw.lab)) if camera in cameras else raw


def _latest_visits(facts: list[Fact], source: ShadeSource) -> MeanShade:
    """The latest visit, with the ones before it for as long as they agree."""
    visits = [[facts[0]]]
    for before, fact in pairwise(facts):
        is_apart = fact.station != before.station or fact.message.stage != before.message.stage
        if is_apart or fact.time - before.time > _VISIT_GAP:
            visits.append([])
        visits[-1].append(fact)
    sums = _Sums.of(visits.pop())
    while visits:
        earlier = _Sums.of(visits.pop())
        if _differ(sums.shade(source), earlier.shade(source)):
            break
        sums = _Sums(*map(sum, zip(sums, earlier, strict=True)))
    return sums.shade(source)


def _differ(one: MeanShade, other: MeanShade) -> bool:
    degrees = one.readings + other.readings - 2
    scatter = _USUAL_SCATTER
    if degrees >= _DEGREES_TO_ESTIMATE:
        squares = sum((s.error or 0) ** 2 * s.readings * (s.readings - 1) for s in (one, other))
        scatter = max(_LEAST_SCATTER, sqrt(squares / degrees))
    error = scatter * sqrt(1 / one.readings + 1 / other.readings)
    return delta_e(one.lab, other.lab) > _STANDARD_ERRORS * error


class _Sums(NamedTuple):
    """Of L*, a* and b* in hundredths, and of their squares. Whole numbers add exactly."""

    n: int
    lightness: int
    a: int
    b: int
    lightness_2: int
    a_2: int
    b_2: int

    @classmethod
    def of(cls, facts: list[Fact]) -> "_Sums":
        sum_l = sum_a = sum_b = squares_l = squares_a = squares_b = 0
        for fact in facts:
            lightness, a, b = fact.lab_100 or (0, 0, 0)
            sum_l, sum_a, sum_b = sum_l + lightness, sum_a + a, sum_b + b
            squares_l += lightness * lightness
            squares_a += a * a
            squares_b += b * b
        return cls(len(facts), sum_l, sum_a, sum_b, squares_l, squares_a, squares_b)

    def shade(self, source: ShadeSource) -> MeanShade:
        """CIEDE2000 is nearly Euclidean over one spot's scatter, so one difference measures it."""
        n = self.n
        lab = round(self[1] / n) / 100, round(self[2] / n) / 100, round(self[3] / n) / 100
        if n < 2:
            return MeanShade(lab, source, n, None)
        off = [
            lab[axis] + sqrt((n * self[4 + axis] - self[1 + axis] ** 2) / (n - 1)) / (100 * n)
            for axis in range(3)
        ]
        return MeanShade(lab, source, n, round(delta_e(lab, off), 2))
