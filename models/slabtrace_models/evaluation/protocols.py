"""Evaluation protocols, which split examples into training and test sets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from slabtrace.errors import BadInput
from slabtrace_models.data.samples import Example
from slabtrace_models.training.training_set import list_some, one_spelling

SPECIMEN_FOLDS = 3
PAPER_FOLDS = 10


class Split(NamedTuple):
    training: list[Example]
    test: list[Example]


@dataclass
class Protocol:
    """`validation` is a last split that is scored apart from the others."""

    name: str
    description: str
    splits: list[Split]
    validation: Split | None = None
    notes: list[str] = field(default_factory=list)


def specimens_of(examples: Sequence[Example]) -> list[list[Example]]:
    """Examples by specimen: the named ones in order of name, then those that stand alone."""
    named: defaultdict[tuple[str, str], list[Example]] = defaultdict(list)
    for example in examples:
        if example.specimen is not None:
            named[example.variety, example.specimen].append(example)
    alone = [[example] for example in examples if example.specimen is None]
    return [named[key] for key in sorted(named)] + alone


def by_specimen(examples: Sequence[Example]) -> Protocol:
    """Each variety's specimens are sorted by name; a specimen's fold is its rank modulo 3."""
    examples = one_spelling(examples)
    counts: defaultdict[str, int] = defaultdict(int)
    fold_of: dict[Example, int] = {}
    for specimen in specimens_of(examples):
        variety = specimen[0].variety
        fold_of |= dict.fromkeys(specimen, counts[variety] % SPECIMEN_FOLDS)
        counts[variety] += 1
    if sum(count > 1 for count in counts.values()) < 2:
        raise BadInput(
            "holding specimens out needs at least two varieties with two specimens each; "
            "add specimens, or give other data to test on with --test"
        )
    description = f"{SPECIMEN_FOLDS} folds, with whole specimens held out"
    protocol = Protocol("specimen", description, _splits(examples, fold_of))
    if single := [variety for variety, count in counts.items() if count == 1]:
        protocol.notes.append(_never_learnt(single, "only one specimen"))
    return protocol


def on_test_data(training: Sequence[Example], test: Sequence[Example]) -> Protocol:
    examples = one_spelling([*training, *test])
    training, test = split = Split(examples[: len(training)], examples[len(training) :])
    protocol = Protocol("test", "trained once, and tested on separate data", [split])
    if new := {one.variety for one in test} - {one.variety for one in training}:
        protocol.notes.append(_never_learnt(sorted(new), "no training data"))
    seen = {(one.variety, one.specimen) for one in training if one.specimen is not None}
    if both := seen & {(one.variety, one.specimen) for one in test}:
        protocol.notes.append(
            f"{len(both)} specimen names, such as {min(both)[1]}, are in the training data and "
            "the test data alike; if they are the same stones, these scores are too good"
        )
    return protocol


def as_in_paper(examples: Sequence[Example], seed: int) -> Protocol:
    """Araújo et al. (2010): one reading a variety for validation, the rest in 10 random folds."""
    examples = one_spelling(examples)
    order = np.random.default_rng(seed).permutation(len(examples))
    shuffled = [replace(examples[index], specimen=None) for index in order]
    validation = {example.variety: example for example in shuffled}
    rest = [example for example in shuffled if validation[example.variety] is not example]
    if len(rest) < PAPER_FOLDS:
        raise BadInput(f"the paper's protocol needs {PAPER_FOLDS} readings beyond one a variety")
    return Protocol(
        "paper",
        f"{PAPER_FOLDS} random folds of single readings, with seed {seed}",
        _splits(rest, {example: index % PAPER_FOLDS for index, example in enumerate(rest)}),
        Split(rest, list(validation.values())),
        ["readings of one specimen stand on both sides, so new stone will score lower"],
    )


def _splits(examples: Sequence[Example], fold_of: dict[Example, int]) -> list[Split]:
    return [
        Split(
            [example for example in examples if fold_of[example] != fold],
            [example for example in examples if fold_of[example] == fold],
        )
        for fold in sorted(set(fold_of.values()))
    ]


def _never_learnt(varieties: list[str], cause: str) -> str:
    return f"varieties with {cause} count as wrong whenever they are tested: {list_some(varieties)}"
