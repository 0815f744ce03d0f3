"""One verdict from all the measurements of a stone. Pure, and independent of their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, inf, log

import numpy as np

from slabtrace.verdicts import Measurement, Rank, Score, Verdict, either
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import MIN_SURE, Card, KindCard, Thresholds

# A block that is off in shade misleads spectra and frames together, so their sum overstates.
WEIGHT_OF_EACH_KIND = 0.8
# A kind disagrees with a name when it prefers another variety by these log odds.
DISAGREEMENT_NATS = log(MIN_SURE / (1 - MIN_SURE))
# Past this share of all that measurements of one kind can give, one more is not worth taking.
SATURATION = 0.75
FEWEST_TO_SATURATE = 3


@dataclass(slots=True)
class _KindEvidence:
    """What the measurements of one kind say. The best variety's logit is zero.

    `advice` is set where all of them are poor photos.
    """

    kind: KindCard
    logits: list[float]
    novelty: float
    thresholds: Thresholds
    unseen: set[str]
    saturated: bool
    advice: list[str]

    @property
    def best(self) -> str:
        return self.kind.varieties[self.logits.index(0.0)]

    def withholds(self, variety: str) -> bool:
        return any(self.kind.varieties[index] == variety for index in self.thresholds.withheld)


def fuse(card: Card, spectra: Sequence[Score], frames: Sequence[Score]) -> Verdict:
    """Scores from a model other than the card's are left out, with that reason."""
    reasons: set[str] = set()
    of_spectra = _pool(card.version, card.spectra, spectra, reasons)
    of_frames = _pool(card.version, card.frames, frames, reasons)
    if of_spectra and of_frames:
        verdict = _decide_on_both(card, of_spectra, of_frames)
    elif only := of_spectra or of_frames:
        verdict = _decide_on_one(only)
    else:
        return Verdict(reasons=sorted(reasons))
    if of_frames and of_frames.advice:
        verdict = _despite_poor_photos(verdict, of_spectra)
        reasons.update(of_frames.advice)
    if verdict.status == "uncertain":
        verdict.settle_with = _most_telling(card, verdict, of_spectra, of_frames)
    verdict.enough = verdict.status == "identified" or bool(of_spectra and of_spectra.saturated)
    verdict.reasons += sorted(reasons)
    return verdict


def _pool(
    version: str, kind: KindCard | None, scores: Sequence[Score], reasons: set[str]
) -> _KindEvidence | None:
    """Averages the evidence of one kind. Poor photos count only where there is no good one."""
    good, poor, advice = set(), set(), set()
    for score in scores:
        if score.model != version:
            reasons.add(f"scored by model {score.model}, not by {version}")
        elif score.unscored:
            reasons.add(score.unscored)
        elif score.evidence and score.advice:
            poor.add(score.evidence)
            advice.add(score.advice)
        elif score.evidence:
            good.add(score.evidence)
    if kind is None or not (good or poor):
        return None
    # Whole numbers this small add and multiply exactly as floats, so order changes no bit.
    rows = evidence.join(list(good or poor)).astype(float)
    tags = {int(tag) for tag in set(rows[:, -1].tolist())}
    if len(tags) > 1 and len({tag % 2 for tag in tags}) > 1:
        reasons.add("SCE readings are left out, because they cannot be mixed with the others")
        rows = rows[rows[:, -1] % 2 == 0]
    *sums, novelty, _ = rows.sum(axis=0).tolist()
    count, calibration = len(rows), kind.calibration
    distinct = 1.0
    if count > 1:
        votes = rows[:, :-2]
        squares = count * float(np.vdot(votes, votes)) - sum([total * total for total in sums])
        scatter = squares / (count * (count - 1) * evidence.STEPS**2)
        apart = scatter / calibration.scatter if scatter < calibration.scatter else 1.0
        distinct += (count - 1) * apart
    gain = evidence.effective_sample_size(distinct, calibration.correlation)
    scale, top = gain / (count * evidence.STEPS), max(sums)
    for thresholds in reversed(calibration.thresholds):
        if thresholds.readings <= distinct + 0.5:
            break
    logits = [(total - top) * scale for total in sums]
    for other, floor in thresholds.floors.get(sums.index(top), {}).items():
        logits[other] = max(logits[other], floor)
    return _KindEvidence(
        kind,
        logits,
        novelty / (count * evidence.STEPS),
        thresholds,
        {variety for tag in tags for variety in kind.conditions[tag // 2].unseen},
        count >= FEWEST_TO_SATURATE and gain * calibration.correlation >= SATURATION,
        [] if good else sorted(advice),
    )


def _rank(varieties: list[str], logits: list[float]) -> list[Rank]:
    weights = list(map(exp, logits))
    total = sum(weights)
    order = sorted(range(len(logits)), key=logits.__getitem__, reverse=True)
    return [Rank(varieties[index], weights[index] / total) for index in order]


def _decide(
    ranking: list[Rank], thresholds: Thresholds, novelty: float, unseen: set[str]
) -> Verdict:
    verdict = Verdict(ranking=ranking, typical=novelty <= thresholds.familiar)
    if novelty > thresholds.unknown:
        verdict.status, verdict.reasons = "unknown", ["it resembles no known variety"]
        return verdict
    if (cut := thresholds.ruled_out) is not None:
        verdict.plausible = [
            rank.variety for rank in ranking if rank.probability >= cut or rank.variety in unseen
        ]
    best, *others = ranking
    verdict.shortlist = [best.variety]
    rivals = [rank.variety for rank in others if rank.probability >= thresholds.shortlist]
    if best.probability < (thresholds.sure or MIN_SURE):
        rivals = rivals or [others[0].variety]
    if thresholds.sure is None:
        verdict.reasons = ["training found too few specimens, or too many errors, to trust this"]
    elif best.probability < thresholds.sure:
        verdict.reasons = [f"it may be {either([best.variety, *rivals])}"]
    elif best.variety in unseen:
        verdict.reasons = [f"{best.variety} was never seen with this finish and wetness"]
    elif not verdict.typical:
        verdict.reasons = [f"it is nearest to {best.variety}, but not typical of it"]
    else:
        verdict.status = "identified"
        return verdict
    verdict.shortlist += rivals
    return verdict


def _decide_on_one(only: _KindEvidence) -> Verdict:
    ranking = _rank(only.kind.varieties, only.logits)
    verdict = _decide(ranking, only.thresholds, only.novelty, only.unseen)
    if only.thresholds.withheld and verdict.variety and only.withholds(verdict.variety):
        verdict.reasons = [f"{verdict.variety} has look-alikes, and too few specimens to tell"]
        verdict.status, verdict.shortlist = "uncertain", [rank.variety for rank in ranking[:2]]
    return verdict


def _decide_on_both(card: Card, spectra: _KindEvidence, frames: _KindEvidence) -> Verdict:
    both, varieties = (spectra, frames), card.varieties
    weight = card.joint.weight if card.joint else WEIGHT_OF_EACH_KIND
    logits = [
        weight * (one + other)
        for one, other in zip(_spread(spectra, varieties), _spread(frames, varieties), strict=True)
    ]
    top = max(logits)
    ranking = _rank(varieties, [logit - top for logit in logits])
    best = ranking[0].variety
    # A kind that was never trained on the best variety is right to find the stone strange.
    informed = [each for each in both if best in each.kind.varieties]
    excess = sum([each.novelty - each.thresholds.familiar for each in informed])
    alien = any([each.novelty > each.thresholds.unknown for each in informed])  # noqa: C419
    sure = [each.thresholds.sure for each in informed if not each.withholds(best)]
    cuts = [each.thresholds.ruled_out for each in both if each.thresholds.ruled_out is not None]
    thresholds = Thresholds(
        sure=max(filter(None, sure), default=None),
        shortlist=max(each.thresholds.shortlist for each in both),
        ruled_out=card.joint.ruled_out if card.joint else min(cuts, default=None),
        familiar=0.0,
        unknown=0.0 if alien else inf,
    )
    verdict = _decide(ranking, thresholds, excess, spectra.unseen | frames.unseen)
    for each in informed if verdict.status != "unknown" else ():
        _apply_disagreement(verdict, each, "spectra" if each is spectra else "frames")
    return verdict


def _spread(pooled: _KindEvidence, varieties: list[str]) -> list[float]:
    """The logits for all varieties. A kind holds nothing against one that it does not know."""
    if len(pooled.logits) == len(varieties):
        return pooled.logits
    known = dict(zip(pooled.kind.varieties, pooled.logits, strict=True))
    return [known.get(variety, 0.0) for variety in varieties]


def _apply_disagreement(verdict: Verdict, pooled: _KindEvidence, name: str) -> None:
    """No name stands against a kind that clearly prefers another, or that knows no such stone."""
    if pooled.novelty > pooled.thresholds.unknown:
        verdict.reasons = [f"the {name} resemble no known variety"]
    elif pooled.logits[pooled.kind.varieties.index(verdict.shortlist[0])] <= -DISAGREEMENT_NATS:
        verdict.reasons = [f"spectra and frames disagree: the {name} say {pooled.best}"]
        for varieties in (verdict.shortlist, verdict.plausible):
            if varieties is not None and pooled.best not in varieties:
                varieties.append(pooled.best)
    else:
        return
    verdict.status, verdict.typical = "uncertain", False


def _despite_poor_photos(verdict: Verdict, spectra: _KindEvidence | None) -> Verdict:
    """Poor photos may support a name, but never make a stone unknown or rule a variety out."""
    if spectra is None:
        if verdict.status == "unknown":
            verdict.status, verdict.reasons = "uncertain", []
        verdict.plausible = None
        return verdict
    alone = _decide_on_one(spectra)
    if verdict.variety and (alone.plausible is None or verdict.variety in alone.plausible):
        verdict.plausible = alone.plausible
        return verdict
    return alone


def _most_telling(
    card: Card, verdict: Verdict, spectra: _KindEvidence | None, frames: _KindEvidence | None
) -> Measurement | None:
    """The kind that confused the two best varieties least, preferring one not yet measured."""
    pair = [*verdict.shortlist, *[rank.variety for rank in verdict.ranking[1:3]]][:2]
    options: list[tuple[bool, float, Measurement]] = []
    kinds: dict[Measurement, tuple[KindCard | None, _KindEvidence | None]]
    kinds = {"reading": (card.spectra, spectra), "photo": (card.frames, frames)}
    for name, (kind, pooled) in kinds.items():
        if pooled and pooled.advice:
            return name
        if kind and set(pair) <= set(kind.varieties) and not (pooled and pooled.saturated):
            one, other = map(kind.varieties.index, pair)
            confusion = kind.calibration.thresholds[0].floors.get(one, {}).get(other, -inf)
            options.append((pooled is not None, confusion, name))
    return min(options)[2] if options else None
