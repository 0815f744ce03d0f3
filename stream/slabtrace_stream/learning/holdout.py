"""Splits labelled slabs into a training set and a held-out set, by block."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from msgspec import Struct

from slabtrace_models.data.samples import Curve, Example, Picture
from slabtrace_stream.learning.sample import LabelledStone

HELD_OUT = 0.2
# A variety with more than this share of its slabs in one block has, in effect, one block.
ONE_BLOCK = 0.8


class TrainedOn(Struct, frozen=True):
    """What a model was trained on."""

    blocks: frozenset[str] = frozenset()
    slabs: frozenset[str] = frozenset()

    @classmethod
    def of(cls, stones: Sequence[LabelledStone]) -> "TrainedOn":
        return cls(frozenset(s.block for s in stones), frozenset(s.slab for s in stones))


def split(
    stones: Sequence[LabelledStone], seen: TrainedOn
) -> tuple[list[LabelledStone], list[LabelledStone]]:
    """The stones to train on, and those held out, none of which is in `seen`.

    Each variety gives about a fifth of its blocks; where no block can go, a fifth of its slabs.
    At least half of its stones of each kind stay in training.
    """
    held: set[LabelledStone] = set()
    _hold(stones, held, attrgetter("block"), seen.blocks)
    tested = {stone.variety for stone in held}
    rest = [stone for stone in stones if stone.variety not in tested]
    unseen = [s for s in stones if s.variety in tested and s not in held]
    _hold(rest, held, attrgetter("slab"), seen.slabs | TrainedOn.of(unseen).slabs)
    return [s for s in stones if s not in held], [s for s in stones if s in held]


def _hold(
    stones: Sequence[LabelledStone],
    held: set[LabelledStone],
    unit: Callable[[LabelledStone], str],
    excluded: frozenset[str],
) -> None:
    members: dict[str, list[LabelledStone]] = defaultdict(list)
    units: dict[str, set[str]] = defaultdict(set)
    for stone in stones:
        members[unit(stone)].append(stone)
        units[stone.variety].add(unit(stone))
    spare = Counter(
        {labelled_class: count // 2 for labelled_class, count in _by_labelled_class(stones).items()}
    )
    taken: set[str] = set()
    for variety in sorted(units):
        wanted = max(1, round(HELD_OUT * len(units[variety])))
        for name in sorted(units[variety] - excluded - taken, key=_shuffle_key):
            cost = _by_labelled_class(members[name])
            if len(units[variety] & taken) < wanted and cost <= spare:
                spare -= cost
                taken.add(name)
                held.update(members[name])


def _by_labelled_class(stones: Iterable[LabelledStone]) -> Counter[tuple[str, str]]:
    return Counter((kind, stone.variety) for stone in stones for kind in stone.kinds)


def _shuffle_key(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()


def one_block_varieties(blocks: Counter[tuple[str, str]]) -> set[str]:
    """From counts by variety and block. Such a variety's specimens are its slabs."""
    totals: Counter[str] = Counter()
    for (variety, _), count in blocks.items():
        totals[variety] += count
    return {name for (name, _), count in blocks.items() if count > ONE_BLOCK * totals[name]}


def examples_of(stones: Sequence[LabelledStone]) -> list[Example]:
    """Each is named by its stone's ID. A kind that has only one variety is left out."""
    by_slab = one_block_varieties(Counter((stone.variety, stone.block) for stone in stones))
    kinds = Counter(kind for kind, _ in _by_labelled_class(stones))
    examples = []
    for stone in stones:
        specimen = stone.slab if stone.variety in by_slab else stone.block
        samples: list[Curve | Picture] = [
            *stone.curves * (kinds["spectrum"] > 1),
            *stone.pictures * (kinds["frame"] > 1),
        ]
        examples += [Example(sample, stone.variety, specimen, stone.id) for sample in samples]
    return examples
