"""Splits that keep every specimen whole."""

from collections.abc import Iterator

import numpy as np

from slabtrace_models.data.arrays import Flags, Ints


def specimen_folds(labels: Ints, specimens: Ints, most: int) -> Iterator[Flags]:
    """The rows to hold out, fold by fold. Each class deals its specimens to the folds in turn.

    Every fold leaves every class in training, so a class of one specimen is never held out.
    """
    members = [np.unique(specimens[labels == label]) for label in np.unique(labels)]
    count = min(most, max(map(len, members)))
    fold_of = np.full(specimens.max() + 1, -1)
    dealt = 0
    for own in members:
        if len(own) > 1:
            fold_of[own] = (dealt + np.arange(len(own))) % count
            dealt += len(own)
    for fold in range(count):
        if (held := fold_of[specimens] == fold).any():
            yield held


def unseen_class_folds(labels: Ints, most: int) -> Iterator[Flags]:
    """The rows of whole classes to hold out. At least two classes, and most of them, remain."""
    classes = int(labels.max()) + 1
    if classes > 2:
        for fold in range(min(most, classes)):
            yield labels % max(most, 5) == fold


def stratified_rows(labels: Ints, most: int) -> Ints:
    """All the rows, or else as many of each class as fit, evenly spread over its rows."""
    if len(labels) <= most:
        return np.arange(len(labels))
    owned = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    share = most // len(owned)
    return np.concatenate(
        [rows[np.linspace(0, len(rows) - 1, min(len(rows), share)).astype(int)] for rows in owned]
    )
