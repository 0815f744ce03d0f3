"""Pairs of alike keypoints, and the photos and transforms on which they agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.descriptors import GEOMETRY_BITS, Descriptors, unpack_geometry
from slabtrace_models.fingerprints.inverted_file import MAX_DISTANCE, InvertedFile
from slabtrace_models.fingerprints.keypoints import Array, Keypoints, points_of, ranks_in_groups

_NEIGHBOURS = 12
_MAX_PAIRS_PER_PHOTO = 150
_HYPOTHESES_PER_PHOTO = 3
_COMPARED_ROTATIONS = 12
_MAX_STRAIN = 0.25  # by which two pairs' distances may disagree, which allows for tilt
_MAX_POSE_ERROR = 0.4
_MIN_PAIRS_FOR_AFFINE = 8


class Hypothesis(NamedTuple):
    """A rough homography from a piece to a photo, and the number of keypoints that support it."""

    inliers: int
    name: str
    homography: Array


class Correspondences(NamedTuple):
    """Keypoints of a query, and their partners in the index."""

    positions: Array
    poses: Array
    partner_positions: Array
    partner_poses: Array

    def only(self, which: Array) -> "Correspondences":
        return Correspondences(*(column[which] for column in self))

    def support(self, photos: Array, weights: Array) -> Array:
        """For each pair, the weight of the others on its photo that could share its transform.

        Only those with the nearest rotations are compared, so the cost is that of a sort.
        """
        turns = self.partner_poses / self.poses
        # The angles wrap where pieces seldom lie, and not at a half turn.
        order = np.argsort(photos * 8 + np.angle(turns * np.exp(1j)))
        steps = np.arange(len(order))[:, None] + np.arange(1, _COMPARED_ROTATIONS + 1)
        one, step = np.nonzero(
            np.append(photos[order], -1).take(steps, mode="clip") == photos[order, None]
        )
        one, other = order[one], order[one + step + 1]
        here, there = (xy[one] - xy[other] for xy in (self.positions, self.partner_positions))
        miss = np.maximum(abs(here * turns[one] - there), abs(here * turns[other] - there))
        agree = (miss < _MAX_STRAIN * abs(there)) & (abs(there) > 4 * abs(self.partner_poses[one]))
        one, other = one[agree], other[agree]
        return np.bincount(np.r_[one, other], weights[np.r_[other, one]], len(order))

    def hypotheses(self, name: str, min_inliers: int) -> Iterator[Hypothesis]:
        """The best transforms in turn, since the first may be that of a label."""
        pairs = self
        for _ in range(_HYPOTHESES_PER_PHOTO):
            if len(pairs.positions) < min_inliers:
                return
            consistent = pairs._largest_consistent_set()
            if np.count_nonzero(consistent) < min_inliers:
                return
            inliers, homography = pairs.only(consistent)._fit()
            if homography is None or inliers < min_inliers:
                return
            yield Hypothesis(inliers, name, homography)
            pairs = pairs.only(~consistent)

    def _largest_consistent_set(self) -> Array:
        """One pair gives a whole similarity transform, but a rough one."""
        turns = self.partner_poses / self.poses
        spans = (self.positions - self.positions[:, None]) * turns[:, None]
        misses = abs(self.partner_positions - self.partner_positions[:, None] - spans)
        agree = misses < _MAX_STRAIN * abs(spans) + abs(self.partner_poses)
        agree &= abs(turns / turns[:, None] - 1) < _MAX_POSE_ERROR
        return np.asarray(agree[agree.sum(axis=1).argmax()])

    def _fit(self) -> tuple[int, Array | None]:
        distinct = np.unique(self.partner_positions, return_index=True)[1]
        if len(distinct) < 2:
            return 0, None
        here, there = (points_of(xy[distinct]) for xy in (self.positions, self.partner_positions))
        tolerance = float(np.median(abs(self.partner_poses)) + 0.04 * there.std(axis=0).sum())
        affine = len(distinct) >= _MIN_PAIRS_FOR_AFFINE
        estimate = cv2.estimateAffine2D if affine else cv2.estimateAffinePartial2D
        matrix, inliers = estimate(here, there, None, cv2.RANSAC, tolerance, 100)
        return (0, None) if matrix is None else (int(inliers.sum()), np.vstack([matrix, [0, 0, 1]]))


def shortlist(
    files: Sequence[InvertedFile], keypoints: Keypoints
) -> Iterator[tuple[str, Correspondences]]:
    """Each photo that has votes, the likeliest first, with its best pairs."""
    if not len(keypoints.positions) or not (files := [f for f in files if len(f.entries)]):
        return
    firsts = np.cumsum([0, *(len(file.names) for file in files)])
    asking, ids, weights = _nearest(files, firsts, keypoints)
    numbers, geometry = np.divmod(ids, 1 << GEOMETRY_BITS)
    pairs = Correspondences(
        keypoints.positions[asking], keypoints.poses[asking], *unpack_geometry(geometry)
    )
    votes = weights * pairs.support(numbers, weights)
    order = np.lexsort((-votes, numbers))
    found, starts, counts = np.unique(numbers[order], return_index=True, return_counts=True)
    # A large photo gathers votes by chance in proportion to its pairs.
    totals = np.add.reduceat(votes[order], starts) / np.sqrt(counts + 8)
    for at in np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]:
        best = order[starts[at] :][: min(counts[at], _MAX_PAIRS_PER_PHOTO)]
        file = np.searchsorted(firsts, found[at], "right") - 1
        yield files[file].name(found[at] - firsts[file]), pairs.only(best[votes[best] > 0])


def _nearest(
    files: Sequence[InvertedFile], firsts: Array, keypoints: Keypoints
) -> tuple[Array, Array, Array]:
    """Keypoints, their nearest entries' IDs with photos numbered across the files, and weights."""
    query = Descriptors.of(keypoints)
    batches = [
        batch._replace(ids=batch.ids + (first << GEOMETRY_BITS))
        for file, first in zip(files, firsts, strict=False)
        for batch in file.search(keypoints, query)
    ]
    asking, ids, distances = map(np.concatenate, zip(*batches, strict=True))
    order = np.argsort((asking * 64 + distances).astype(np.int32))
    asking, ids, distances = asking[order], ids[order], distances[order]
    ranks = ranks_in_groups(asking)
    # A keypoint that is as near to many photos as to one is a belt's or a label's.
    limits = np.full(len(query), MAX_DISTANCE)
    limits[asking[ranks == _NEIGHBOURS]] = distances[ranks == _NEIGHBOURS]
    kept = ranks < _NEIGHBOURS
    asking, ids, margins = asking[kept], ids[kept], (limits[asking] + 1 - distances)[kept]
    return asking, ids, margins**2 / np.bincount(asking, margins)[asking]
