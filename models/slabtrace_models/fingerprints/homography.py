"""Pairs of look-alike spots, and the placing on which most of them agree."""

from typing import NamedTuple

import faiss
import numpy as np

from slabtrace_models.fingerprints.descriptors import Descriptors, unpack_marks
from slabtrace_models.fingerprints.keypoints import Array, Keypoints

_MAX_DISTANCE = 24
_MOST_PAIRS = 300
_MOST_LEADERS = 60
_NEAREST_TURNS = 12


class Correspondences(NamedTuple):
    """Spots on a piece and their partners on a photo, the most alike first."""

    places: Array
    poses: Array
    partner_places: Array
    partner_poses: Array

    @classmethod
    def between(cls, keypoints: Keypoints, print_: Descriptors) -> "Correspondences":
        distances, partners = faiss.knn_hamming(
            Descriptors.of(keypoints).codes(), print_.codes(), 2
        )
        which, rank = np.nonzero((partners >= 0) & (distances <= _MAX_DISTANCE))
        order = np.argsort(distances[which, rank], kind="stable")
        which, marks = which[order], print_.marks[partners[which, rank][order]]
        return cls(keypoints.places[which], keypoints.poses[which], *unpack_marks(marks))

    def only(self, which: Array) -> "Correspondences":
        return Correspondences(*(column[which] for column in self))

    def support(self, photos: Array, weights: Array) -> Array:
        """For each pair, the weight of the others on its photo that could share its placing.

        Only those with the nearest turns are asked, so the cost is a sort's for any number.
        """
        turns = self.partner_poses / self.poses
        # The angles wrap where pieces seldom lie, and not at a half turn.
        order = np.argsort(photos * 8 + np.angle(turns * np.exp(1j)))
        steps = np.arange(len(order))[:, None] + np.arange(1, _NEAREST_TURNS + 1)
        one, step = np.nonzero(
            np.append(photos[order], -1).take(steps, mode="clip") == photos[order, None]
        )
        one, other = order[one], order[one + step + 1]
        here, there = (places[one] - places[other] for places in (self.places, self.partner_places))
        miss = np.maximum(abs(here * turns[one] - there), abs(here * turns[other] - there))
        agree = (miss < 0.25 * abs(there)) & (abs(there) > 4 * abs(self.partner_poses[one]))
        one, other = one[agree], other[agree]
        return np.bincount(np.r_[one, other], weights[np.r_[other, one]], len(order))

    def agreeing(self) -> Array:
        """The largest set of pairs, one for each spot, that share one turn, scale and shift."""
        places, poses, partners, partner_poses = (column[:_MOST_PAIRS] for column in self)
        if len(places) < 2:
            return np.arange(len(places))
        turns = partner_poses / poses
        lead = np.s_[:_MOST_LEADERS, None]
        span = (places - places[lead]) * turns[lead]
        miss = abs(partners - partners[lead] - span)
        agree = (miss < 0.25 * abs(span) + 2) & (abs(turns / turns[lead] - 1) < 0.4)
        # One pair's own turn is rough; two far apart fix it well enough to test the others.
        agree &= abs(span) > 2 * abs(partner_poses[lead])
        first, second = np.nonzero(agree)
        if not len(first):
            return np.arange(1)
        best = np.argsort(-agree.sum(axis=1)[first], kind="stable")[:_MOST_LEADERS]
        first, second = first[best, None], second[best, None]
        turn = (partners[second] - partners[first]) / (places[second] - places[first])
        span = (places - places[first]) * turn
        miss = abs(partners - partners[first] - span)
        agree = (miss < 0.03 * abs(span) + 3) & (abs(turns / turn - 1) < 0.4)
        found = np.flatnonzero(agree[agree.sum(axis=1).argmax()])
        return found[np.unique(partners[found], return_index=True)[1]]

    def homography(self) -> Array:
        """The least-squares similarity from piece to photo, as a 3 x 3 matrix."""
        here, there = self.places.mean(), self.partner_places.mean()
        spread = self.places - here
        turn = np.vdot(spread, self.partner_places - there) / np.vdot(spread, spread)
        shift = there - turn * here
        rows = [turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]
        return np.array(rows, float)
