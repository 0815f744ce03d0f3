"""What a piece's photo shares with several others and is not the piece: a belt, ruler or label."""

import numpy as np

from slabtrace_models.fingerprints.descriptors import GreyPhoto
from slabtrace_models.fingerprints.keypoints import Array, Keypoints, points_of
from slabtrace_models.fingerprints.overlay import area
from slabtrace_models.fingerprints.verification import AgreementMap, Fit

_SHARES = np.linspace(0, 0.8, 5)[:, None, None]


class Fixtures:
    """Learnt in the course of one search, from the comparisons that fail."""

    def __init__(self) -> None:
        self._seen: dict[str, list[AgreementMap]] = {}

    def note(self, image: str, agreement: AgreementMap) -> None:
        self._seen.setdefault(image, []).append(agreement)

    def without(self, keypoints: Keypoints) -> Keypoints:
        return keypoints.only(~self._cover(points_of(keypoints.places)))

    def explain(self, fit: Fit, piece: GreyPhoto) -> bool:
        """Whether the fit is only of a fixture, whose edge this one photo happens not to show."""
        if area(fit.outline) > 0.5 * piece.grey.size:
            return False
        middle = fit.outline.mean(axis=0)
        points = (middle + _SHARES * (fit.outline - middle)).reshape(-1, 2)
        return bool(self._cover(points).mean() > 0.8)

    def _cover(self, points: Array) -> Array:
        """One photo is not enough: it may be an earlier one of the piece, or of a part of it."""
        if len(self._seen) < 2 or not len(points):
            return np.zeros(len(points), bool)
        by_photo = [np.any([a.at(points) for a in seen], axis=0) for seen in self._seen.values()]
        return np.asarray(np.sum(by_photo, axis=0) >= 2)
