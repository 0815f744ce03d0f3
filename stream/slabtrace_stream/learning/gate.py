"""The promotion gate. Each rule gives its objection to a candidate in words, or None."""

from collections.abc import Callable, Iterator, Sequence

from scipy.special import betainc

from slabtrace_models.calibration.card import Card
from slabtrace_models.calibration.conditions import describe
from slabtrace_models.training.training_set import list_some
from slabtrace_stream.learning.holdout_metrics import Prediction, accuracy_difference

# "Clearly better than chance": this share of the way from chance to flawless, at this p-value.
MIN_KAPPA = 0.25
MAX_P_VALUE = 0.001
# A tie with a model that a person chose counts only on this many held-out slabs.
FEWEST_FOR_A_TIE = 20
# What a candidate with a new variety may lose to luck, in points a slab.
MOST_SLACK = 0.2


def no_better_than_chance(card: Card, commonest_share: float) -> str | None:
    """From training's own cross-validation, which tests every block."""
    for kind in card.kinds.values():
        chance = max(1 / len(kind.varieties), min(commonest_share, 1 / 2))
        accuracy = kind.held_out.accuracy or 0
        right = accuracy * kind.specimens
        # The incomplete beta function gives the binomial tail.
        p_value = betainc(right, kind.specimens - right + 1, chance)
        if (accuracy - chance) / (1 - chance) >= MIN_KAPPA and p_value <= MAX_P_VALUE:
            return None
    return "it is not clearly better than chance; it needs more labelled slabs, or truer labels"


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

    Only a slab or two of such a variety is held out, which shows less gain than there is.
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
