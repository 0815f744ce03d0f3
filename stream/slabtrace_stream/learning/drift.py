"""Detects a station whose measurements differ from the others'. Pure rules."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import combinations
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np

from slabtrace.records import Lab
from slabtrace_models.data.arrays import Floats

FEWEST_PAIRS = 10
FEWEST_CODES = 15
FEWEST_BLOCKS = 3
# In the model's standard deviations: enough to say which of two stations is the one that moved.
STRANGER_BY = 0.3


class DriftThresholds(NamedTuple):
    """A gap in colour and in agreement, and by how many standard errors either must show."""

    delta_e: float
    agreement: float
    errors: float


# An alert ends at lower thresholds than it begins at, so that it does not flicker.
BEGINS = DriftThresholds(delta_e=1.0, agreement=0.25, errors=4.5)
LASTS = DriftThresholds(delta_e=0.7, agreement=0.15, errors=2.5)


class Observation(NamedTuple):
    """One station's measurements of one stone, in one `state` of finish, wetness and mode.

    `agrees` is None where the stone has no code, or the model does not know its variety.
    """

    station: str
    kind: str
    slab: str
    block: str
    variety: str | None
    state: Hashable
    lab: Lab | None = None
    agrees: bool | None = None
    novelty: float | None = None


def drifting(observations: Sequence[Observation], alerted: Collection[str] = ()) -> dict[str, str]:
    """What is wrong with each station that has drifted."""
    by_station: dict[str, list[Observation]] = defaultdict(list)
    for each in observations:
        by_station[each.station].append(each)
    texts: dict[str, list[str]] = defaultdict(list)
    for station, text in (*_off_colour(by_station, alerted), *_off_codes(observations, alerted)):
        texts[station].append(text)
    return {station: " ".join(lines) for station, lines in texts.items()}


def _off_colour(
    observations: dict[str, list[Observation]], alerted: Collection[str]
) -> Iterator[tuple[str, str]]:
    gaps: dict[tuple[str, str], float] = {}
    for one, other in combinations(sorted(observations), 2):
        thresholds = LASTS if one in alerted or other in alerted else BEGINS
        if gap := _colour_gap(
            list(_differences(observations[one], observations[other])), thresholds
        ):
            gaps[one, other] = gaps[other, one] = gap
    quarrels = Counter(station for station, _ in gaps)

    def is_blamed(station: str, other: str) -> bool:
        if quarrels[station] != quarrels[other]:
            return quarrels[station] > quarrels[other]
        if (station in alerted) != (other in alerted):
            return station in alerted
        return _novelty(observations[station]) > _novelty(observations[other]) - STRANGER_BY

    for station in sorted(quarrels):
        if others := sorted(b for a, b in gaps if a == station and is_blamed(a, b)):
            gap = fmean(gaps[station, other] for other in others)
            names = ", ".join(others)
            yield station, f"Its readings are ΔE {gap:.1f} off those of {names}; check its white."


def _novelty(observations: list[Observation]) -> float:
    known = [each.novelty for each in observations if each.lab and each.novelty is not None]
    return float(np.median(known)) if known else 0.0


def _differences(ours: list[Observation], theirs: list[Observation]) -> Iterator[Lab]:
    """Pairs like with like, and uses no observation twice, so that the differences are independent.

    First the same stone, then two stones of one block, then two blocks of one variety.
    """
    used: set[Observation] = set()
    for shared, unit in (("slab", "slab"), ("block", "slab"), ("variety", "block")):
        left, right = (_cells(side, used, shared, unit) for side in (ours, theirs))
        for cell in left.keys() & right.keys():
            for one, other in zip(left[cell].values(), right[cell].values(), strict=False):
                used.update(one, other)
                yield tuple(_mean_lab(one) - _mean_lab(other))


def _cells(
    observations: list[Observation], used: set[Observation], shared: str, unit: str
) -> dict[Hashable, dict[str, list[Observation]]]:
    cells: dict[Hashable, dict[str, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for each in observations:
        if each.lab and each not in used and (name := getattr(each, shared)):
            cells[name, each.state][getattr(each, unit)].append(each)
    return cells


def _mean_lab(observations: list[Observation]) -> Floats:
    mean: Floats = np.array([each.lab for each in observations]).mean(axis=0)
    return mean


def _colour_gap(differences: list[Lab], thresholds: DriftThresholds) -> float | None:
    """The length of the mean difference, where it is both large and clear."""
    if len(differences) < FEWEST_PAIRS:
        return None
    rows = np.array(differences)
    mean, errors = rows.mean(axis=0), rows.std(axis=0, ddof=1) / sqrt(len(rows))
    # Few pairs give the errors only roughly, so the critical rises as Student's t does.
    critical = thresholds.errors * (1 + (thresholds.errors**2 + 1) / (4 * (len(rows) - 1)))
    gap = float(np.linalg.norm(mean[np.abs(mean) >= critical * errors]))
    return gap if gap >= thresholds.delta_e else None


def _off_codes(
    observations: Sequence[Observation], alerted: Collection[str]
) -> Iterator[tuple[str, str]]:
    coded = [each for each in observations if each.agrees is not None]
    for station, kind in sorted({(each.station, each.kind) for each in coded}):
        alike = [each for each in coded if each.kind == kind]
        own = [each for each in alike if each.station == station]
        others = [each for each in alike if each.station != station]
        # One wrong code on a block fails all its slabs, through no fault of the station.
        failed_blocks = {each.block for each in own if not each.agrees}
        if min(len(own), len(others)) < FEWEST_CODES or len(failed_blocks) < FEWEST_BLOCKS:
            continue
        ours, theirs, both = map(_agreement, (own, others, alike))
        error = sqrt(both * (1 - both) * (1 / len(own) + 1 / len(others)))
        thresholds = LASTS if station in alerted else BEGINS
        if theirs - ours >= max(thresholds.agreement, thresholds.errors * error):
            shares = (
                f"{ours:.0%} of its last {len(own)} slabs, and at other stations on {theirs:.0%}"
            )
            yield station, f"A {kind} agrees with the code on {shares}."


def _agreement(observations: list[Observation]) -> float:
    return fmean(bool(each.agrees) for each in observations)
