"""The paper's four measures, each of one class against the rest.

They flatter: among 30 classes, a method that is always wrong still has an accuracy of 93%. So they
are always shown beside the plain share of right answers, which for a class is its sensitivity.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import multilabel_confusion_matrix


@dataclass(frozen=True)
class Measures:
    """Of one class, or the mean over a group of classes. `plain_accuracy` is over their photos."""

    name: str
    photos: int
    plain_accuracy: float
    accuracy: float
    sensitivity: float
    specificity: float
    error_rate: float


def by_class(truth: Sequence[str], guesses: Sequence[str]) -> list[Measures]:
    classes = sorted(set(truth))
    tables = multilabel_confusion_matrix(truth, guesses, labels=classes).tolist()
    measures = []
    for name, ((rejected, false_alarms), (missed, found)) in zip(classes, tables, strict=True):
        photos, others = found + missed, rejected + false_alarms
        accuracy = (found + rejected) / len(truth)
        specificity = rejected / others if others else 1.0
        share = found / photos
        measures.append(Measures(name, photos, share, accuracy, share, specificity, 1 - accuracy))
    return measures


def by_family(classes: Sequence[Measures], families: Mapping[str, str]) -> list[Measures]:
    """Classes that `families` lacks are left out."""
    groups: dict[str, list[Measures]] = {}
    for each in classes:
        if each.name in families:
            groups.setdefault(families[each.name], []).append(each)
    return [mean_of(family, groups[family]) for family in sorted(groups)]


def mean_of(name: str, classes: Sequence[Measures]) -> Measures:
    photos = sum(each.photos for each in classes)
    right = sum(each.photos * each.plain_accuracy for each in classes)
    rows = [
        (each.accuracy, each.sensitivity, each.specificity, each.error_rate) for each in classes
    ]
    return Measures(name, photos, right / photos, *np.mean(rows, axis=0).tolist())
