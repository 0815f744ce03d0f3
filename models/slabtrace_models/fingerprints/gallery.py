"""The photos that a piece may have come from, and the search among them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slabtrace.errors import NotFound
from slabtrace_models.fingerprints.consensus import Pairs
from slabtrace_models.fingerprints.evidence import Comparison, Fit
from slabtrace_models.fingerprints.index import SpotIndex
from slabtrace_models.fingerprints.overlay import refine
from slabtrace_models.fingerprints.prints import Face, Print
from slabtrace_models.fingerprints.spots import Array, Spots

_FACES_KEPT = 16
_PLACINGS_A_PHOTO = 4
_CONVINCING_SPOTS = 4
_MOST_COMPARED = 24
_MOST_PIECES_A_SLAB = 1000
_LONG_SHOTS = {2: 3, 3: 8}  # by agreeing spots: how far down the list a piece is still compared


class _Effort(NamedTuple):
    spots: Callable[[Face], Spots]
    photos: int
    long_shots: int


# Most pieces need only the first. Small or faint ones, and those of no known slab, get both.
_EFFORTS = (
    _Effort(lambda piece: piece.coarse_spots.thinned(100), photos=12, long_shots=1),
    _Effort(lambda piece: piece.eager_spots.thinned(800), photos=24, long_shots=3),
)


class Gallery:
    """Holds only the indexes. Photos and prints are fetched by name when a piece is checked.

    One for which that raises NotFound is passed over.
    """

    def __init__(self, face: Callable[[str], Face], print_: Callable[[str], Print]) -> None:
        self.face = lru_cache(_FACES_KEPT)(face)
        self._print = print_
        self._photos, self._pieces = SpotIndex(), SpotIndex()

    def add(self, image: str, print_: Print) -> None:
        self._photos.add(image, print_)

    def add_piece(self, image: str, print_: Print) -> None:
        """A photo that later ones are to be searched for."""
        self._pieces.add(image, print_)

    def fits(self, piece: Face, wanted: Callable[[str], bool]) -> dict[str, Fit]:
        """Every `wanted` photo that surely contains the piece."""
        found: dict[str, Fit] = {}
        for number, effort in enumerate(_EFFORTS, 1):
            ranked = self._photos.shortlist(effort.spots(piece), effort.photos)
            compared = 0
            for agreeing, image in sorted(ranked, key=lambda entry: -entry[0]):
                long_shot = not found and compared < effort.long_shots
                if compared == _MOST_COMPARED or (agreeing < _CONVINCING_SPOTS and not long_shot):
                    break
                if wanted(image):
                    compared += 1
                    if fit := self._fit(piece, image, _EFFORTS[:number]):
                        found[image] = fit
            if found:
                break
        return found

    def pieces_on(
        self, image: str, wanted: Callable[[str], bool], waiting: Callable[[str], bool]
    ) -> Iterator[str]:
        """The `wanted` pieces that the photo `image` contains: the search the other way round.

        Those that are `waiting` for any parent at all are compared on slighter grounds.
        """
        misses = 0
        if not self._pieces:
            return
        for agreeing, name in self._pieces.shortlist(self.face(image).spots, _MOST_PIECES_A_SLAB):
            if not wanted(name):
                continue
            long_shot = misses < _LONG_SHOTS.get(agreeing, 0) and waiting(name)
            if (agreeing >= _CONVINCING_SPOTS or long_shot) and self._contains(image, name):
                yield name
            elif (misses := misses + 1) == _MOST_COMPARED:
                return

    def _contains(self, image: str, piece: str) -> bool:
        with suppress(NotFound):
            return self._fit(self.face(piece), image, _EFFORTS) is not None
        return False

    def _fit(self, piece: Face, image: str, efforts: Sequence[_Effort]) -> Fit | None:
        """Always from the least effort up, so that a fit does not rest on how it was come by."""
        with suppress(NotFound):
            for effort in efforts:
                if fit := self._fit_by(effort.spots(piece), piece, image):
                    return fit
        return None

    def _fit_by(self, spots: Spots, piece: Face, image: str) -> Fit | None:
        """Tries the likeliest placings in turn, since the first may be the belt's."""
        pairs = Pairs.between(spots, self._print(image))
        for _ in range(_PLACINGS_A_PHOTO):
            agreeing = pairs.agreeing()
            if len(agreeing) < 3:
                break
            slab, seeds = self.face(image).grey, pairs.only(agreeing)
            placing = refine(piece.grey, slab, seeds.placing(), _points(seeds))
            spent = np.isin(pairs.places, seeds.places)
            if placing is not None:
                comparison = Comparison(piece.grey, slab, placing)
                if fit := comparison.fit():
                    return fit
                spent |= comparison.agrees_at(_points(pairs))
            elif len(agreeing) < _CONVINCING_SPOTS:
                break
            pairs = pairs.only(~spent)
        return None


def _points(pairs: Pairs) -> Array:
    return np.column_stack([pairs.places.real, pairs.places.imag])
