"""Accuracy, shortlist and calibration metrics of verdicts on known stone."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from slabtrace.verdicts import Verdict
from slabtrace_models.data.samples import Example

_Z_95 = 1.96
_CONFIDENCE_BINS = 10


@dataclass
class Trial:
    """A verdict on an example that the model had not seen."""

    example: Example
    verdict: Verdict

    def within(self, places: int) -> bool:
        return any(rank.variety == self.example.variety for rank in self.verdict.ranking[:places])

    @property
    def specimen(self) -> Hashable:
        return self.example.variety, self.example.specimen or self.example

    @property
    def right(self) -> bool:
        return self.within(1)

    @property
    def identified(self) -> bool:
        return self.verdict.status == "identified"

    @property
    def ruled_out(self) -> bool:
        """Whether a true label would have been called a mismatch."""
        plausible = self.verdict.plausible
        if plausible is None or self.example.variety in plausible:
            return False
        return self.identified or self.within(len(self.verdict.ranking))


class Scores(Struct):
    """Shares of all `tested`, declined and unscored too; `identified_right` is of the identified.

    `error_interval` is the 95% interval of 1 - `accuracy`. `shortlisted` and `ruled_out` say what
    became of the true variety.
    """

    tested: int
    accuracy: float
    top5: float
    error_interval: tuple[float, float]
    identified: float
    identified_right: float | None
    uncertain: float
    unknown: float
    unscored: int
    shortlisted: float
    shortlist_length: float
    ruled_out: float


class ConfidenceBin(NamedTuple):
    confidence: float
    accuracy: float
    trials: int


def score(trials: Sequence[Trial]) -> Scores:
    statuses = Counter(trial.verdict.status for trial in trials)
    named = [trial.right for trial in trials if trial.identified]
    return Scores(
        tested=len(trials),
        accuracy=fmean(trial.right for trial in trials),
        top5=fmean(trial.within(5) for trial in trials),
        error_interval=error_interval(trials),
        identified=statuses["identified"] / len(trials),
        identified_right=fmean(named) if named else None,
        uncertain=statuses["uncertain"] / len(trials),
        unknown=statuses["unknown"] / len(trials),
        unscored=sum(not trial.verdict.ranking for trial in trials),
        shortlisted=fmean(trial.example.variety in trial.verdict.shortlist for trial in trials),
        shortlist_length=fmean(len(trial.verdict.shortlist) for trial in trials),
        ruled_out=fmean(trial.ruled_out for trial in trials),
    )


def error_interval(trials: Sequence[Trial]) -> tuple[float, float]:
    """Wilson's interval. Readings of one specimen err together, so they count for fewer."""
    error = fmean(not trial.right for trial in trials)
    excess: defaultdict[Hashable, float] = defaultdict(float)
    for trial in trials:
        excess[trial.specimen] += (not trial.right) - error
    variance = sum(value**2 for value in excess.values()) / len(trials) ** 2
    count = min(len(trials), error * (1 - error) / variance) if variance > 1e-12 else len(excess)
    pull = _Z_95**2 / count
    centre = (error + pull / 2) / (1 + pull)
    reach = sqrt(pull * error * (1 - error) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(error, centre - reach)), min(1.0, max(error, centre + reach))


def confusions(trials: Sequence[Trial]) -> Counter[tuple[str, str]]:
    """Counts by true variety and best guess."""
    return Counter((t.example.variety, t.verdict.best) for t in trials if t.verdict.best)


def confused_pairs(trials: Sequence[Trial]) -> list[tuple[str, str, int, int]]:
    """Two varieties, how often the first was taken for the second, and the reverse. Worst first."""
    counts = confusions(trials)
    pairs: dict[frozenset[str], tuple[str, str, int, int]] = {}
    for (truth, guess), count in counts.most_common():
        if truth != guess:
            pairs.setdefault(frozenset((truth, guess)), (truth, guess, count, counts[guess, truth]))
    return sorted(pairs.values(), key=lambda pair: -pair[2] - pair[3])


def calibration(trials: Sequence[Trial]) -> list[ConfidenceBin]:
    """How often the best guess was right, by the confidence given to it."""
    bins: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
    for trial in trials:
        if (confidence := trial.verdict.confidence) is not None:
            index = min(int(confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
            bins[index].append((confidence, trial.right))
    return [
        ConfidenceBin(fmean(c for c, _ in own), fmean(right for _, right in own), len(own))
        for _, own in sorted(bins.items())
    ]
