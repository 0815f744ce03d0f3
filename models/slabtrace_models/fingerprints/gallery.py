"""The photos that a piece may have come from, and the search among them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from slabtrace.errors import NotFound
from slabtrace_models.fingerprints.descriptors import Descriptors, GreyPhoto
from slabtrace_models.fingerprints.fixtures import Fixtures
from slabtrace_models.fingerprints.homography import Correspondences
from slabtrace_models.fingerprints.index import DescriptorIndex
from slabtrace_models.fingerprints.keypoints import Keypoints, points_of
from slabtrace_models.fingerprints.overlay import refine
from slabtrace_models.fingerprints.verification import Comparison, Fit

_FACES_KEPT = 16
_PLACINGS_A_PHOTO = 4
_CONVINCING_KEYPOINTS = 4
_MOST_COMPARED = 24
_MOST_PIECES_A_SLAB = 1000
_LONG_SHOTS = {2: 3, 3: 8}  # by agreeing spots: how far down the list a piece is still compared


class _Effort(NamedTuple):
    keypoints: Callable[[GreyPhoto], Keypoints]
    most_an_octave: int
    photos: int
    long_shots: int


# Most pieces need only the first. Small or faint ones, and those of no known slab, get both.
_EFFORTS = (
    _Effort(lambda piece: piece.coarse_keypoints, 100, photos=12, long_shots=1),
    _Effort(lambda piece: piece.eager_keypoints, 800, photos=24, long_shots=3),
)


class Gallery:
    """Holds only the indexes. Photos and prints are fetched by name when a piece is checked.

    One for which that raises NotFound is passed over.
    """

    def __init__(
        self, face: Callable[[str], GreyPhoto], print_: Callable[[str], Descriptors]
    ) -> None:
        self.face = lru_cache(_FACES_KEPT)(face)
        self._print = print_
        self._photos, self._pieces = DescriptorIndex(), DescriptorIndex()

    def add(self, image: str, print_: Descriptors) -> None:
        self._photos.add(image, print_)

    def add_piece(self, image: str, print_: Descriptors) -> None:
        """A photo that later ones are to be searched for."""
        self._pieces.add(image, print_)

    def fits(self, piece: GreyPhoto, wanted: Callable[[str], bool]) -> dict[str, Fit]:
        """Every `wanted` photo that surely contains the piece."""
        fixtures = Fixtures()
        for number, effort in enumerate(_EFFORTS, 1):
            fits: dict[str, Fit] = {}
            for agreeing, image, rank in self._candidates(piece, effort, wanted, fixtures):
                if agreeing < _CONVINCING_KEYPOINTS and (fits or rank >= effort.long_shots):
                    break
                if fit := self._fit(piece, image, _EFFORTS[:number], fixtures):
                    fits[image] = fit
            fits = {image: fit for image, fit in fits.items() if not fixtures.explain(fit, piece)}
            if fits:
                return fits
        return {}

    def _candidates(
        self, piece: GreyPhoto, effort: _Effort, wanted: Callable[[str], bool], fixtures: Fixtures
    ) -> Iterator[tuple[int, str, int]]:
        """Agreeing spots, photo and rank. The ranking starts again as fixtures come to light."""
        keypoints, given = fixtures.without(effort.keypoints(piece)), set[str]()
        while True:
            ranked = self._photos.shortlist(keypoints.thinned(effort.most_an_octave), effort.photos)
            best_first = sorted(ranked, key=lambda entry: -entry[0])
            fresh = ((n, image) for n, image in best_first if image not in given and wanted(image))
            for rank, (agreeing, image) in enumerate(fresh):
                given.add(image)
                yield agreeing, image, rank
                if len(given) == _MOST_COMPARED:
                    return
                if len((rest := fixtures.without(keypoints)).places) < 0.95 * len(keypoints.places):
                    keypoints = rest
                    break
            else:
                return

    def pieces_on(
        self, image: str, wanted: Callable[[str], bool], waiting: Callable[[str], bool]
    ) -> Iterator[str]:
        """The `wanted` pieces that the photo `image` contains: the search the other way round.

        Those that are `waiting` for any parent at all are compared on slighter grounds.
        """
        misses = 0
        if not self._pieces:
            return
        for agreeing, name in self._pieces.shortlist(
            self.face(image).keypoints, _MOST_PIECES_A_SLAB
        ):
            convincing = agreeing >= _CONVINCING_KEYPOINTS
            long_shot = misses < _LONG_SHOTS.get(agreeing, 0) and waiting(name)
            if convincing and not wanted(name):
                continue
            if (convincing or long_shot) and self._contains(image, name):
                yield name
            elif (misses := misses + 1) == _MOST_COMPARED:
                return

    def _contains(self, image: str, piece: str) -> bool:
        with suppress(NotFound):
            return self._fit(self.face(piece), image, _EFFORTS, Fixtures()) is not None
        return False

    def _fit(
        self, piece: GreyPhoto, image: str, efforts: Sequence[_Effort], fixtures: Fixtures
    ) -> Fit | None:
        """Always from the least effort up, so that a fit does not rest on how it was come by."""
        with suppress(NotFound):
            for effort in efforts:
                if fit := self._fit_by(effort, piece, image, fixtures):
                    return fit
        return None

    def _fit_by(
        self, effort: _Effort, piece: GreyPhoto, image: str, fixtures: Fixtures
    ) -> Fit | None:
        """Tries the likeliest placings in turn, since the first may be the belt's."""
        keypoints = effort.keypoints(piece).thinned(effort.most_an_octave)
        pairs = Correspondences.between(keypoints, self._print(image))
        for _ in range(_PLACINGS_A_PHOTO):
            agreeing = pairs.agreeing()
            if len(agreeing) < 3:
                break
            slab, seeds = self.face(image).grey, pairs.only(agreeing)
            homography = refine(piece.grey, slab, seeds.homography(), points_of(seeds.places))
            spent = np.isin(pairs.places, seeds.places)
            if homography is not None:
                comparison = Comparison(piece.grey, slab, homography)
                verdict = comparison.verdict()
                if isinstance(verdict, Fit):
                    return verdict
                if verdict is not None:
                    fixtures.note(image, verdict)
                spent |= comparison.agreement().at(points_of(pairs.places))
            elif len(agreeing) < _CONVINCING_KEYPOINTS:
                break
            pairs = pairs.only(~spent)
        return None
