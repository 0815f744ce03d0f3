"""The photos that a piece may have come from, and the search among them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from slabtrace.errors import NotFound
from slabtrace_models.fingerprints.alignment import align
from slabtrace_models.fingerprints.correspondences import Hypothesis, shortlist
from slabtrace_models.fingerprints.inverted_file import InvertedFile
from slabtrace_models.fingerprints.overlap import Fit
from slabtrace_models.fingerprints.photos import GreyPhoto, PieceImage
from slabtrace_models.fingerprints.queries import Query, queries
from slabtrace_models.fingerprints.verification import MIN_SCORE, compare, is_label

_MAX_CACHED_PHOTOS, _MAX_CACHED_PIXELS = 16, 30_000_000
_CONVINCING_INLIERS = 5
_REVERSE_LONG_SHOTS = 3
_MAX_SHORTLIST = 1000
_MAX_MISSES = 12

Tiers = Sequence[Sequence[InvertedFile]]


class _Candidate(NamedTuple):
    name: str
    hypotheses: list[Hypothesis]
    convincing: bool


class Gallery:
    """Searches inverted files, and loads a photo by its name to compare a piece with it.

    Args:
        photo: Loads a photo. One for which it raises NotFound is passed over.
        tiers: Gives the inverted files in groups. A later group is searched only for a piece
            that the earlier ones do not settle.
    """

    def __init__(self, photo: Callable[[str], GreyPhoto], tiers: Callable[[], Tiers]) -> None:
        self._load = photo
        self._tiers = tiers
        self._cache: dict[str, GreyPhoto] = {}

    def photo(self, name: str) -> GreyPhoto:
        cache = self._cache
        cache[name] = found = cache.pop(name, None) or self._load(name)
        while (
            len(cache) > _MAX_CACHED_PHOTOS
            or sum(photo.grey.size for photo in cache.values()) > _MAX_CACHED_PIXELS
        ):
            del cache[next(iter(cache))]
        return found

    def fits(
        self,
        piece: PieceImage,
        wanted: Callable[[str], bool],
        settles: Callable[[str], bool] = lambda _: True,
        *,
        tilted: bool = True,
    ) -> dict[str, Fit]:
        """Every `wanted` photo that surely contains the piece.

        A photo `settles` the search unless a later tier may hold a nearer parent.
        """
        found: dict[str, Fit] = {}
        for query in () if is_label(piece) else queries(piece, tilted=tilted):
            for files in self._tiers():
                if files and not (found and all(map(settles, found))):
                    self._add_fits(found, query, piece, files, wanted)
            if found:
                break
        return found

    def contains(self, name: str, piece: PieceImage) -> Fit | None:
        return self.fits(piece, name.__eq__, tilted=False).get(name)

    def pieces_on(
        self,
        name: str,
        pieces: Sequence[InvertedFile],
        wanted: Callable[[str], bool],
        unplaced: Callable[[str], bool],
    ) -> Iterator[str]:
        """The `wanted` photos of pieces that the photo `name` may contain: the reverse search.

        Those that are `unplaced` are compared on less evidence.
        """
        if not any(len(file.entries) for file in pieces):
            return
        long_shots = _REVERSE_LONG_SHOTS
        query = Query(self.photo(name).keypoints, np.eye(3))
        for other, _, convincing in _candidates(pieces, query, wanted):
            if convincing:
                yield other
            elif long_shots and unplaced(other):
                long_shots -= 1
                with suppress(NotFound):
                    if self.contains(name, self.photo(other).main_piece()):
                        yield other

    def _add_fits(
        self,
        found: dict[str, Fit],
        query: Query,
        piece: PieceImage,
        files: Sequence[InvertedFile],
        wanted: Callable[[str], bool],
    ) -> None:
        misses = 0
        for name, hypotheses, convincing in _candidates(files, query, wanted):
            if name in found or not (convincing or (not found and misses < query.long_shots)):
                continue
            fits = (self._fit(piece, hypothesis, query) for hypothesis in hypotheses)
            if fit := next(filter(None, fits), None):
                found[name] = fit
            elif (misses := misses + 1) == _MAX_MISSES:
                return

    def _fit(self, piece: PieceImage, hypothesis: Hypothesis, query: Query) -> Fit | None:
        with suppress(NotFound):
            photo = self.photo(hypothesis.name)
            if warp := align(piece, photo, hypothesis.homography @ query.to_view):
                fit = Fit.of(piece, photo, warp, compare(piece, photo, warp))
                if fit.comparison.score >= MIN_SCORE and fit.is_contained():
                    return fit
        return None


def _candidates(
    files: Sequence[InvertedFile], query: Query, wanted: Callable[[str], bool]
) -> Iterator[_Candidate]:
    """In the order of their votes, until several have had too few inliers."""
    weak = 0
    for name, pairs in islice(shortlist(files, query.keypoints), _MAX_SHORTLIST):
        hypotheses = sorted(pairs.hypotheses(name, query.min_inliers), key=lambda one: -one.inliers)
        convincing = [one for one in hypotheses if one.inliers >= _CONVINCING_INLIERS]
        if hypotheses and wanted(name):
            yield _Candidate(name, convincing or hypotheses[:1], bool(convincing))
        if (weak := weak + (not convincing)) == _MAX_MISSES // 2:
            return
