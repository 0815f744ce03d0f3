"""Which photos have spots like these? An inverted file in faiss, with nothing to train.

A spot's list is the hash of its smoothest terms, so a photo is added without touching the rest.
A query reads the likeliest lists first and stops at a fixed number of entries, which bounds its
time however many photos there are.
"""

from collections.abc import Iterator
from typing import Any

import faiss
import numpy as np

from slabtrace_models.fingerprints.consensus import Pairs
from slabtrace_models.fingerprints.prints import KEY_BITS, MARK_BITS, Print, unpack_marks
from slabtrace_models.fingerprints.spots import Array, Spots

_DOUBTFUL_BITS = 5
_MOST_READ_A_SPOT = 6000
_NEIGHBOURS = 8
_MAX_DISTANCE = 19
_MOST_PAIRS_A_PHOTO = 120

_FLIPS = np.arange(1 << _DOUBTFUL_BITS)[:, None] >> np.arange(_DOUBTFUL_BITS) & 1
_FLIPS = _FLIPS[np.argsort(_FLIPS @ (2 + np.arange(_DOUBTFUL_BITS)), kind="stable")]


class SpotIndex:
    def __init__(self) -> None:
        # The lists are always named by us, so the quantizer stays empty.
        self._index: Any = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(64), 64, 1 << KEY_BITS)
        self._images: list[str] = []
        self._index.is_trained = True
        self._index.nprobe = len(_FLIPS)
        self._index.max_codes = _MOST_READ_A_SPOT

    def __len__(self) -> int:
        return len(self._images)

    def add(self, image: str, print_: Print) -> None:
        """An entry's ID is the photo's number and the spot's mark, so nothing else is kept."""
        number = len(self._images)
        self._images.append(image)
        columns = print_.signatures, number << MARK_BITS | print_.marks, print_.keys
        arrays = [np.ascontiguousarray(column) for column in columns]
        self._index.add_core(len(print_.keys), *map(faiss.swig_ptr, arrays))

    def shortlist(self, spots: Spots, photos: int) -> Iterator[tuple[int, str]]:
        """Of the `photos` with most votes: how many spots agree on one placing, and the name."""
        if not self:
            return
        distances, ids = self._neighbours(spots)
        # A spot as near to many photos as to one is a belt's or a label's, and weighs little.
        rival = np.minimum(distances[:, -1:], _MAX_DISTANCE + 1)
        which, rank = np.nonzero((ids >= 0) & (distances < rival))
        weights = (rival[which, 0] - distances[which, rank]) ** 2
        ids = ids[which, rank]
        order = np.lexsort((-weights, ids >> MARK_BITS))
        which, ids, weights = which[order], ids[order], weights[order]
        numbers, starts, counts = np.unique(ids >> MARK_BITS, return_index=True, return_counts=True)
        # A large photo gathers votes by chance in proportion to its pairs.
        votes = np.add.reduceat(weights, starts) / np.sqrt(counts + 4)
        pairs = Pairs(spots.places[which], spots.poses[which], *unpack_marks(ids))
        for at in np.argsort(-votes, kind="stable")[:photos]:
            own = pairs.only(starts[at] + np.arange(min(counts[at], _MOST_PAIRS_A_PHOTO)))
            yield len(own.agreeing()), self._images[numbers[at]]

    def _neighbours(self, spots: Spots) -> tuple[Array, Array]:
        asked = Print.of(spots)
        doubtful = np.argsort(abs(spots.terms[:, :KEY_BITS]), axis=1)[:, :_DOUBTFUL_BITS]
        lists = asked.keys[:, None] ^ (1 << doubtful) @ _FLIPS.T
        found: tuple[Array, Array] = self._index.search_preassigned(
            asked.signatures, _NEIGHBOURS, lists, np.zeros(lists.shape, np.int32)
        )
        return found
