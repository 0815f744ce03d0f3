"""Where the bars for `identified`, `unknown` and `mismatch` stand, given held-out results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from slabtrace_models.calibration.card import HeldOut, Thresholds
from slabtrace_models.data.arrays import Flags, Floats, Ints, log_softmax

MAX_WRONG = 0.05
SURE_STEPS = (0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.95, 0.96, 0.97, 0.98, 0.99, 0.995, 0.998, 0.999)
# A good model takes the strictest bar up to this one that costs it little.
STRICT = 0.99
AFFORDABLE = 0.05
# So few specimens can all be right by luck at a lower bar, so they must meet the strict one.
FEW_SPECIMENS = 30
# A variety's next specimen may be unlike the few that were seen, and pass for a look-alike at any
# confidence. With too few specimens in all to measure that risk, a look-alike is not named.
ENOUGH_SPECIMENS = 5
ENOUGH_IN_ALL = 40
CONFUSED_SHARE = 0.02
# The look-alikes' errors have flattened every probability, so flawless varieties need only this.
BESIDE_WITHHELD = 0.9
# The share of known stone that may be refused a name for looking strange.
MAX_ATYPICAL = 0.15
# From so many specimens on, the calibrated probabilities say more than a count of a few errors.
MANY_SPECIMENS = 60
MAX_FALSE_ALARMS = 0.002
RULED_OUT = 0.002
FEWEST_TRIALS = 10


@dataclass(frozen=True)
class HeldOutEvidence:
    """Calibrated evidence on held-out stone, a row for each verdict."""

    logits: Floats
    strangeness: Floats
    labels: Ints
    specimens: Ints

    def times(self, gain: float) -> "HeldOutEvidence":
        return replace(self, logits=self.logits * gain)

    @cached_property
    def probabilities(self) -> Floats:
        return np.exp(log_softmax(self.logits))

    @cached_property
    def confidence(self) -> Floats:
        highest: Floats = self.probabilities.max(axis=1)
        return highest

    @cached_property
    def best(self) -> Ints:
        best: Ints = self.logits.argmax(axis=1)
        return best

    @cached_property
    def right(self) -> Flags:
        right: Flags = self.best == self.labels
        return right

    def named(self, sure: float | None, familiar: float, withheld: Sequence[int] = ()) -> Flags:
        clear = (self.confidence >= (sure or np.inf)) & (self.strangeness <= familiar)
        return clear & ~np.isin(self.best, withheld)

    def apart_from(self, varieties: Sequence[int]) -> "HeldOutEvidence":
        """The trials whose best variety is none of these."""
        rows = ~np.isin(self.best, varieties)
        return HeldOutEvidence(
            self.logits[rows], self.strangeness[rows], self.labels[rows], self.specimens[rows]
        )


def fit_thresholds(
    readings: int, known: HeldOutEvidence, strangers: HeldOutEvidence | None
) -> Thresholds:
    # Beyond nearly all known stone, by a margin that is wider where there is little of it.
    margin = 0.5 + 9 / np.sqrt(len(np.unique(known.specimens)))
    unknown = float(np.quantile(known.strangeness, 0.995) + margin)
    sure, familiar, withheld = None, unknown, _withheld(known)
    rest = known.apart_from(withheld)
    lowest = BESIDE_WITHHELD if withheld and rest.right.all() else _lowest_bar(rest)
    for step in SURE_STEPS:
        if step >= lowest:
            limit = _familiar(step, rest, strangers, unknown)
            if _reliable(rest, rest.named(step, limit)):
                sure, familiar = step, limit
                break
    return Thresholds(
        readings=readings,
        sure=sure,
        ruled_out=_ruled_out(known),
        familiar=familiar,
        unknown=unknown,
        withheld=withheld,
    )


def summarise(
    bars: Thresholds, known: HeldOutEvidence, strangers: HeldOutEvidence | None
) -> HeldOut:
    rule = bars.sure, bars.familiar, bars.withheld
    named = known.named(*rule)
    return HeldOut(
        tested=len(named),
        accuracy=float(known.right.mean()),
        identified=float(named.mean()),
        right=float(known.right[named].mean()) if named.any() else None,
        strangers_named=float(strangers.named(*rule).mean()) if strangers else None,
    )


def _withheld(known: HeldOutEvidence) -> list[int]:
    """The varieties of few specimens that passed for another, or that another passed for."""
    count = partial(np.bincount, minlength=known.logits.shape[1])
    specimens = count(known.labels[np.unique(known.specimens, return_index=True)[1]])
    if specimens.sum() >= ENOUGH_IN_ALL:
        return []
    confusions = count(known.labels[~known.right]) + count(known.best[~known.right])
    confused = confusions > CONFUSED_SHARE * count(known.labels)
    return np.flatnonzero(confused & (specimens < ENOUGH_SPECIMENS)).tolist()


def _lowest_bar(known: HeldOutEvidence) -> float:
    """The confidence that names nearly as many as there are right answers."""
    if len(np.unique(known.specimens)) < FEW_SPECIMENS:
        return STRICT
    named = (1 - AFFORDABLE) * known.right.mean()
    return min(float(np.quantile(known.confidence, 1 - named)), STRICT)


def _reliable(known: HeldOutEvidence, named: Flags) -> bool:
    """With many specimens, the probabilities must promise half the errors allowed, and hold."""
    if len(np.unique(known.specimens)) < MANY_SPECIMENS or named.sum() < FEWEST_TRIALS / 2:
        return _proven(known, named)
    count, wrong = named.sum(), np.sum(~known.right[named])
    promised = np.sum(1 - known.confidence[named])
    kept = wrong <= min(promised + np.sqrt(promised) + 0.5, 1 + MAX_WRONG * count)
    return bool(promised <= MAX_WRONG / 2 * count and (kept or _proven(known, named)))


def _proven(known: HeldOutEvidence, named: Flags) -> bool:
    """Whether the share of wrong names, plus its standard error over specimens, is low enough.

    A few confident specimens may be right by luck, so one more is imagined among them that
    is as often wrong as all held-out stone is.
    """
    count = int(named.sum())
    if count < FEWEST_TRIALS:
        return False
    wrong, specimens = ~known.right[named], known.specimens[named]
    residuals = np.bincount(specimens, wrong - wrong.mean())
    share = (wrong.sum() + 0.5 + np.linalg.norm(residuals)) / count
    worth = count**2 / (np.bincount(specimens) ** 2).sum()  # Kish's effective number of them
    return bool(share + max(1 - known.right.mean() - share, 0) / (1 + worth) <= MAX_WRONG)


def _familiar(
    sure: float, known: HeldOutEvidence, strangers: HeldOutEvidence | None, unknown: float
) -> float:
    """The strangeness that best parts known stone from strangers, among confident verdicts."""
    own = np.sort(known.strangeness[known.confidence >= sure])
    if strangers is None or not len(own):
        return unknown
    foreign = np.sort(strangers.strangeness[strangers.confidence >= sure])
    limits = np.linspace(min(float(np.quantile(own, 1 - MAX_ATYPICAL)), unknown), unknown, 101)
    lost = 1 - np.searchsorted(own, limits, "right") / len(own)
    passed = np.searchsorted(foreign, limits, "right") / len(strangers.labels)
    cost = lost + passed
    return float(np.median(limits[cost <= cost.min() + 1e-9]))


def _ruled_out(known: HeldOutEvidence) -> float | None:
    """A probability that the true variety hardly ever falls below."""
    if len(known.labels) < FEWEST_TRIALS:
        return None
    truth = known.probabilities[np.arange(len(known.labels)), known.labels]
    return min(RULED_OUT, float(np.quantile(truth, MAX_FALSE_ALARMS, method="lower")) / 2)
