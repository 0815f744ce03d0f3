"""Which photos have spots like these? An inverted file in faiss, with nothing to train.

A spot's list is the hash of its smoothest terms, so a photo is added without touching the rest.
A query reads the likeliest lists first and stops at a fixed number of entries, which bounds its
time however many photos there are.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import faiss
import numpy as np

from slabtrace_models.fingerprints.descriptors import KEY_BITS, MARK_BITS, Descriptors, unpack_marks
from slabtrace_models.fingerprints.homography import Correspondences
from slabtrace_models.fingerprints.keypoints import Array, Keypoints

_DOUBTFUL_BITS = 8
_LISTS_A_SPOT = 32
_MOST_READ_A_SPOT = 6000
_NEIGHBOURS = 10
_MAX_DISTANCE = 22
_MOST_PAIRS_A_PHOTO = 120

_FLIPS = np.arange(1 << _DOUBTFUL_BITS)[:, None] >> np.arange(_DOUBTFUL_BITS) & 1
_FLIPS = _FLIPS[np.argsort(_FLIPS @ (1 + np.arange(_DOUBTFUL_BITS)), kind="stable")][:_LISTS_A_SPOT]


class DescriptorIndex:
    def __init__(self) -> None:
        self._images: list[str] = []

    @cached_property
    def _index(self) -> Any:
        """Made at the first photo: even empty, its lists take 40 MB."""
        # The lists are always named by us, so the quantizer stays empty.
        index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(64), 64, 1 << KEY_BITS)
        index.is_trained = True
        index.nprobe = len(_FLIPS)
        index.max_codes = _MOST_READ_A_SPOT
        return index

    def __len__(self) -> int:
        return len(self._images)

    def add(self, image: str, print_: Descriptors) -> None:
        """An entry's ID is the photo's number and the spot's mark, so nothing else is kept."""
        number = len(self._images)
        self._images.append(image)
        columns = print_.signatures, number << MARK_BITS | print_.marks, print_.keys
        arrays = [np.ascontiguousarray(column) for column in columns]
        self._index.add_core(len(print_.keys), *map(faiss.swig_ptr, arrays))

    def shortlist(self, keypoints: Keypoints, photos: int) -> Iterator[tuple[int, str]]:
        """Of the `photos` with most votes: how many spots agree on one placing, and the name."""
        if not self or not len(keypoints.places):
            return
        distances, ids = self._neighbours(keypoints)
        which, rank = np.nonzero((ids >= 0) & (distances <= _MAX_DISTANCE))
        # A spot as near to many photos as to one is a belt's or a label's, and weighs little.
        weights = np.minimum(distances[which, -1], _MAX_DISTANCE) + 1 - distances[which, rank]
        numbers, marks = np.divmod(ids[which, rank], 1 << MARK_BITS)
        pairs = Correspondences(
            keypoints.places[which], keypoints.poses[which], *unpack_marks(marks)
        )
        votes = weights * pairs.support(numbers, weights)
        order = np.lexsort((-votes, numbers))
        found, starts, counts = np.unique(numbers[order], return_index=True, return_counts=True)
        # A large photo gathers votes by chance in proportion to its pairs.
        totals = np.add.reduceat(votes[order], starts) / np.sqrt(counts + 8)
        for at in np.argsort(-totals, kind="stable")[: min(photos, np.count_nonzero(totals))]:
            best = order[starts[at] :][: min(counts[at], _MOST_PAIRS_A_PHOTO)]
            best = best[votes[best] > 0]
            agreeing = best if len(best) < 3 else pairs.only(best).agreeing()
            yield len(agreeing), self._images[found[at]]

    def _neighbours(self, keypoints: Keypoints) -> tuple[Array, Array]:
        asked = Descriptors.of(keypoints)
        sureness = abs(keypoints.terms[:, :KEY_BITS])
        doubtful = np.argsort(sureness / (sureness.mean(axis=0) + 1e-9), axis=1)[:, :_DOUBTFUL_BITS]
        lists = asked.keys[:, None] ^ (1 << doubtful) @ _FLIPS.T
        found: tuple[Array, Array] = self._index.search_preassigned(
            asked.signatures, _NEIGHBOURS, lists, np.zeros(lists.shape, np.int32)
        )
        return found
