"""Advice on the limits of a training set."""

from collections import Counter

import numpy as np

from slabtrace_models.calibration.card import KindCard
from slabtrace_models.calibration.conditions import USUAL_FINISH, describe, find_condition
from slabtrace_models.calibration.fit import HeldOutScores
from slabtrace_models.training.training_set import TrainingSet, list_some

USEFUL_SHARE = 0.5
ENOUGH_SPECIMENS = 5


def advise(data: TrainingSet, kind: KindCard, known: HeldOutScores | None) -> list[str]:
    return [
        *data.notes,
        *_on_verdicts(data, kind, known),
        *_on_specimens(data),
        *_on_conditions(data, kind),
    ]


def _on_verdicts(data: TrainingSet, kind: KindCard, known: HeldOutScores | None) -> list[str]:
    noun, held_out = data.noun, kind.held_out
    if known is None:
        return [
            f"The {noun} cannot support a sure verdict: with one specimen a variety, nothing "
            "could be held out to test on. Every verdict will be uncertain until there are more."
        ]
    if held_out.identified >= USEFUL_SHARE:
        return []
    finding = "cannot support a sure verdict" if not held_out.identified else "are often not sure"
    helps = [
        f"{thresholds.readings} or more {noun} of each stone, at different spots"
        for thresholds in kind.calibration.thresholds[1:]
        if thresholds.sure is not None and not held_out.identified
    ][:1]
    pairs = _confused_pairs(data.varieties, known)
    helps.append(
        f"more specimens, above all of {list_some(pairs, 3)}" if pairs else "more specimens"
    )
    helps.append("photos beside the spectra" if noun == "spectra" else "spectra beside the photos")
    return [
        f"Single {noun} {finding}: of {held_out.tested} from held-out specimens, "
        f"{held_out.accuracy:.0%} ranked the right variety first and {held_out.identified:.0%} "
        f"were identified. What would help: {'; '.join(helps)}."
    ]


def _confused_pairs(varieties: list[str], known: HeldOutScores) -> list[str]:
    pairs = np.sort(np.column_stack([known.labels, known.scores.argmax(axis=1)])).tolist()
    counts = Counter((one, other) for one, other in pairs if one != other)
    return [f"{varieties[one]} / {varieties[other]}" for (one, other), _ in counts.most_common(3)]


def _on_specimens(data: TrainingSet) -> list[str]:
    advice = []
    counts = Counter(data.labels[np.unique(data.specimens, return_index=True)[1]].tolist())
    if few := [name for n, name in enumerate(data.varieties) if counts[n] < ENOUGH_SPECIMENS]:
        advice.append(
            f"Add {data.noun} of more specimens, from different blocks: there are fewer than "
            f"{ENOUGH_SPECIMENS} of {list_some(few)}."
        )
    if not any(example.specimen for example in data.examples):
        advice.append(
            f"No specimens are named, so each of the {data.noun} counts as another stone. If "
            "several are of one stone, name their specimen, or the model will be too sure."
        )
    return advice


def _on_conditions(data: TrainingSet, kind: KindCard) -> list[str]:
    states = {(e.sample.finish or USUAL_FINISH, e.sample.wet) for e in data.examples}
    unscored = [
        describe(*state)
        for state in sorted(states)
        if isinstance(find_condition(kind, *state), str)
    ]
    advice = [
        f"Add {data.noun} of {list_some(condition.unseen)} as "
        f"{describe(condition.finish, condition.wet)}: until then they are neither named nor "
        "ruled out in that state."
        for condition in kind.conditions
        if condition.unseen and condition.finish
    ]
    if unscored:
        advice.append(
            f"Too few varieties have {data.noun} as {list_some(unscored)}, so those stay unscored."
        )
    return advice
