"""Whether a candidate may go live. Each rule gives its objection in words, or None."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from scipy.special import betainc

from slabtrace_models.calibration.card import Card
from slabtrace_models.calibration.conditions import describe
from slabtrace_models.training.training_set import list_some
from slabtrace_stream.learning.holdout_metrics import Prediction, accuracy_difference

# "Clearly better than chance": this share of the way from chance to flawless, at these odds.
ABOVE_CHANCE = 0.25
LUCK = 0.001
FEWEST_TO_TELL = 10
# A tie with a model that a person chose counts only on an exam of this many slabs.
FEWEST_FOR_A_TIE = 20
# What a candidate with a new variety may lose to luck, in points a slab.
MOST_SLACK = 0.2


def guesses(answers: Sequence[Prediction]) -> str | None:
    accuracy, chance = _accuracy_and_chance(answers)
    if len(answers) < FEWEST_TO_TELL or _above(accuracy, chance) >= ABOVE_CHANCE:
        return None
    return (
        f"it is right on {accuracy:.0%} of {len(answers)} held-out slabs, "
        f"and chance gives {chance:.0%}; check the labels"
    )


def unproven(card: Card, commonest_share: float) -> str | None:
    """From training's own cross-validation, which tests every block where the exam tests few."""
    for kind in card.kinds.values():
        chance = max(1 / len(kind.varieties), min(commonest_share, 1 / 2))
        if _is_clear(kind.held_out.accuracy or 0, chance, kind.specimens):
            return None
    return "it is not clearly better than chance; it needs more labelled slabs, or truer labels"


def noisy_labels(running: Sequence[Prediction], candidate: Sequence[Prediction]) -> str | None:
    """On newly labelled slabs: the running model has answered all, the candidate those held out.

    Where the running model disagrees with such labels, either they are noise or the stone reads
    differently now. Only in the second case can the candidate do well on them.
    """
    accuracy, chance = _accuracy_and_chance(running)
    if len(running) < FEWEST_TO_TELL or _above(accuracy, chance) >= 2 * ABOVE_CHANCE:
        return None
    if _is_clear(*_accuracy_and_chance(candidate), len(candidate)):
        return None
    return (
        f"the running model agrees with {accuracy:.0%} of {len(running)} new labels, and on those "
        "the candidate is not clearly better than chance; check the labels"
    )


def _accuracy_and_chance(answers: Sequence[Prediction]) -> tuple[float, float]:
    """Chance is what the same answers would score in a random order, and at most a half."""
    declared, count = Counter(each.declared for each in answers), max(1, len(answers))
    chance = sum(declared[each.best or ""] for each in answers) / count**2
    return sum(each.right for each in answers) / count, min(chance, 1 / 2)


def _above(accuracy: float, chance: float) -> float:
    return (accuracy - chance) / (1 - chance)


def _is_clear(accuracy: float, chance: float, trials: int) -> bool:
    """The incomplete beta function gives the binomial tail."""
    right = accuracy * trials
    well_above = _above(accuracy, chance) >= ABOVE_CHANCE
    return well_above and bool(betainc(right, trials - right + 1, chance) <= LUCK)


def lost_varieties(old: Card, new: Card, spell: Callable[[str], str]) -> set[tuple[str, str]]:
    """The kinds and varieties that `old` knows and `new` does not."""
    before, after = (
        {(str(name), spell(each)) for name, kind in card.kinds.items() for each in kind.varieties}
        for card in (old, new)
    )
    return before - after


def lost_conditions(old: Card, new: Card) -> Iterator[str]:
    """What else `old` can score and `new` cannot."""
    for name in sorted(old.kinds.keys() & new.kinds.keys()):
        before, after = old.kinds[name], new.kinds[name]
        if before.specular and after.specular not in (None, before.specular):
            yield f"{before.specular} readings"
        kept = {(each.finish, each.wet) for each in after.conditions}
        for each in before.conditions:
            if (each.finish, each.wet) not in kept:
                yield f"{name} of {describe(each.finish, each.wet)}"


def forgets(lost: Sequence[str]) -> str | None:
    return f"it would forget {list_some(lost)}, which the running model knows" if lost else None


def is_worse(
    ours: Sequence[Prediction], theirs: Sequence[Prediction], *, chosen: bool, learns_more: bool
) -> str | None:
    """`chosen`: a person made the running model live. `learns_more`: of a new or young variety.

    An exam holds a slab or two of such a variety, so it shows less gain than there is.
    """
    if not ours:
        return "there is no labelled slab that the running model was not trained on"
    points, noise = accuracy_difference(ours, theirs)
    slack = min(noise, MOST_SLACK * len(ours)) if learns_more and not chosen else 0
    if points < -slack:
        return f"it is worse than the running model on {len(ours)} held-out slabs"
    if chosen and not learns_more and points <= noise and len(ours) < FEWEST_FOR_A_TIE:
        return f"{len(ours)} held-out slabs cannot show that it is as good as the chosen model"
    return None
