"""One verdict from all the measurements of a stone. Pure, and blind to their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import exp

import numpy as np

from slabtrace.verdicts import Rank, Score, Verdict
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import Card, KindCard, Thresholds

# A block that is off in shade misleads spectra and frames together, so their sum overstates.
WEIGHT_OF_EACH_KIND = 0.8
# Past this share of all that readings can give, one more is not worth taking.
SPENT = 0.75
FEWEST_TO_GIVE_UP = 3


@dataclass(slots=True)
class _KindEvidence:
    """What the measurements of one kind say. The best variety's logit is zero."""

    kind: KindCard
    logits: list[float]
    strangeness: float
    bars: Thresholds
    unseen: set[str]
    spent: bool

    def ranking(self) -> list[Rank]:
        return _rank(self.kind.varieties, self.logits)

    def withholds(self, variety: str) -> bool:
        return any(self.kind.varieties[index] == variety for index in self.bars.withheld)


def fuse(card: Card, spectra: Sequence[Score], frames: Sequence[Score]) -> Verdict:
    """Scores from a model other than the card's are left out, with that reason."""
    reasons: set[str] = set()
    of_spectra = _opinion(card.version, card.spectra, spectra, reasons)
    of_frames = _opinion(card.version, card.frames, frames, reasons)
    if of_spectra and of_frames:
        verdict = _weigh_both(card, of_spectra, of_frames)
    elif only := of_spectra or of_frames:
        verdict = _decide(only.ranking(), only.bars, only.strangeness, only.unseen)
        if only.bars.withheld and verdict.variety and only.withholds(verdict.variety):
            verdict.reasons = [f"{verdict.variety} has look-alikes, and too few specimens to tell"]
            verdict.status = "uncertain"
    else:
        return Verdict(reasons=sorted(reasons))
    verdict.enough = verdict.status == "identified" or bool(of_spectra and of_spectra.spent)
    verdict.reasons += sorted(reasons)
    if verdict.status == "identified":
        verdict.shortlist = [verdict.ranking[0].variety]
    elif verdict.status == "uncertain":
        before = accumulate([rank.probability for rank in verdict.ranking], initial=0.0)
        ranks = zip(verdict.ranking, before, strict=False)
        verdict.shortlist = [rank.variety for rank, total in ranks if total < 0.95]
        if card.frames and not of_frames:
            verdict.settle_with = "photo"
        elif card.spectra and not verdict.enough:
            verdict.settle_with = "reading"
    verdict.typical = verdict.status != "unknown"
    return verdict


def _opinion(
    version: str, kind: KindCard | None, scores: Sequence[Score], reasons: set[str]
) -> _KindEvidence | None:
    distinct = set()
    for score in scores:
        if score.model != version:
            reasons.add(f"scored by model {score.model}, not by {version}")
        elif score.evidence:
            distinct.add(score.evidence)
        elif score.unscored:
            reasons.add(score.unscored)
    if kind is None or not distinct:
        return None
    # Whole numbers this small add and multiply exactly as floats, so order changes no bit.
    rows = evidence.join(list(distinct)).astype(float)
    tags = {int(tag) for tag in set(rows[:, -1].tolist())}
    if len(tags) > 1 and len({tag % 2 for tag in tags}) > 1:
        reasons.add("SCE readings are left out, because they cannot be mixed with the others")
        rows = rows[rows[:, -1] % 2 == 0]
    *sums, strangeness, _ = rows.sum(axis=0).tolist()
    count, calibration = len(rows), kind.calibration
    looks = 1.0
    if count > 1:
        votes = rows[:, :-2]
        squares = count * float(np.vdot(votes, votes)) - sum([total * total for total in sums])
        scatter = squares / (count * (count - 1) * evidence.STEPS**2)
        apart = scatter / calibration.scatter if scatter < calibration.scatter else 1.0
        looks += (count - 1) * apart
    gain = evidence.effective_sample_size(looks, calibration.correlation)
    scale, top = gain / (count * evidence.STEPS), max(sums)
    for bars in reversed(calibration.bars):
        if bars.readings <= looks + 0.5:
            break
    return _KindEvidence(
        kind,
        [(total - top) * scale for total in sums],
        strangeness / (count * evidence.STEPS),
        bars,
        {variety for tag in tags for variety in kind.conditions[tag // 2].unseen},
        count >= FEWEST_TO_GIVE_UP and gain * calibration.correlation >= SPENT,
    )


def _rank(varieties: list[str], logits: list[float]) -> list[Rank]:
    weights = list(map(exp, logits))
    total = sum(weights)
    order = sorted(range(len(logits)), key=logits.__getitem__, reverse=True)
    return [Rank(varieties[index], weights[index] / total) for index in order]


def _decide(ranking: list[Rank], bars: Thresholds, strangeness: float, unseen: set[str]) -> Verdict:
    if strangeness > bars.unknown:
        return Verdict(status="unknown", ranking=ranking, reasons=["it resembles no known variety"])
    verdict = Verdict(ranking=ranking)
    if (cut := bars.ruled_out) is not None:
        verdict.plausible = [
            rank.variety for rank in ranking if rank.probability >= cut or rank.variety in unseen
        ]
    best = ranking[0]
    if bars.sure is None:
        verdict.reasons = ["training found too few specimens, or too many errors, to trust this"]
    elif best.probability < bars.sure:
        verdict.reasons = [f"it may be {best.variety} or {ranking[1].variety}"]
    elif best.variety in unseen:
        verdict.reasons = [f"{best.variety} was never seen with this finish and wetness"]
    elif strangeness > bars.familiar:
        verdict.reasons = [f"it is nearest to {best.variety}, but not typical of it"]
    else:
        verdict.status = "identified"
    return verdict


def _weigh_both(card: Card, spectra: _KindEvidence, frames: _KindEvidence) -> Verdict:
    both, varieties = (spectra, frames), card.varieties
    weight = card.joint.weight if card.joint else WEIGHT_OF_EACH_KIND
    logits = [
        weight * (one + other)
        for one, other in zip(_spread(spectra, varieties), _spread(frames, varieties), strict=True)
    ]
    top = max(logits)
    ranking = _rank(varieties, [logit - top for logit in logits])
    # A kind that was never taught the best variety is right to find the stone strange.
    informed = [each for each in both if ranking[0].variety in each.kind.varieties]
    excess = sum([each.strangeness - each.bars.familiar for each in informed])
    alien = any([each.strangeness > each.bars.unknown for each in informed])  # noqa: C419
    willing = [each for each in informed if not each.withholds(ranking[0].variety)]
    sure = [each.bars.sure for each in willing if each.bars.sure is not None]
    cuts = [each.bars.ruled_out for each in both if each.bars.ruled_out is not None]
    bars = Thresholds(
        sure=max(sure, default=None),
        ruled_out=card.joint.ruled_out if card.joint else min(cuts, default=None),
        familiar=0.0,
        unknown=0.0 if alien else np.inf,
    )
    verdict = _decide(ranking, bars, excess, spectra.unseen | frames.unseen)
    for each in informed:
        _hear_dissent(verdict, each, "spectra" if each is spectra else "frames")
    return verdict


def _spread(opinion: _KindEvidence, varieties: list[str]) -> list[float]:
    """The logits for all varieties. A kind holds nothing against one that it does not know."""
    if len(opinion.logits) == len(varieties):
        return opinion.logits
    known = dict(zip(opinion.kind.varieties, opinion.logits, strict=True))
    return [known.get(variety, 0.0) for variety in varieties]


def _hear_dissent(verdict: Verdict, opinion: _KindEvidence, name: str) -> None:
    """No name stands against a kind that is sure of another, or that knows no such stone."""
    favourite = opinion.kind.varieties[opinion.logits.index(0.0)]
    if verdict.status == "unknown":
        return
    if opinion.strangeness > opinion.bars.unknown:
        verdict.status, verdict.reasons = "uncertain", [f"the {name} resemble no known variety"]
    elif favourite != verdict.best and opinion.bars.sure is not None:
        if opinion.ranking()[0].probability < opinion.bars.sure:
            return
        verdict.status = "uncertain"
        verdict.reasons = [f"spectra and frames disagree: the {name} say {favourite}"]
        if verdict.plausible is not None and favourite not in verdict.plausible:
            verdict.plausible.append(favourite)
