"""Chooses a piece's parent among the stones whose photos contain it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from slabtrace.records import Place
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.overlap import CLEARLY_LARGER, MIN_INSIDE, Fit, centre_of
from slabtrace_models.fingerprints.photos import GreyPhoto
from slabtrace_models.fingerprints.verification import SURE_SCORE
from slabtrace_models.segmentation.piece import Piece
from slabtrace_models.segmentation.polygons import area

_CONTAINED = 0.97  # the share of a piece under which a stone lacks a strip of it
_CLEAR_LEAD = 0.25  # in score


class Match(NamedTuple):
    """A search's result. `rivals` show the piece's grain, but cannot all be its ancestors."""

    place: Place | None = None
    rivals: tuple[str, ...] = ()

    @property
    def reason(self) -> str | None:
        """Why there is no parent although the grain was found."""
        if not self.rivals:
            return None
        return (
            f"Its grain is on the photos of {' and '.join(self.rivals)}, which may be one stone "
            "under several IDs"
        )


class Ancestry:
    """What is known of stones beside their photos. This base class knows nothing."""

    def descends(self, slab: str, ancestor: str) -> bool:
        """Whether declared cuts lead from `ancestor` to `slab`."""
        return False

    def may_replace(self, slab: str, other: str) -> bool:
        """Whether `slab` can be a new ID for `other`. Never true both ways."""
        return False

    def has_photographed_pieces(self, slab: str) -> bool:
        """Whether something that was cut from it has a photo of its own."""
        return False


class _Container(NamedTuple):
    slab: str
    image: str
    fit: Fit


class _Result(NamedTuple):
    parent: _Container | None
    rivals: tuple[str, ...] = ()


class ParentSearch:
    """Finds the parents of the pieces in a photo.

    Args:
        slabs_in: Gives the stones that an enrolled photo stands for.
        own: The ID of the piece, if it has one.
    """

    def __init__(
        self,
        gallery: Gallery,
        slabs_in: Callable[[str], Iterable[str]],
        ancestry: Ancestry | None = None,
        own: str | None = None,
    ) -> None:
        self._gallery = gallery
        self._slabs_in = slabs_in
        self._ancestry = ancestry or Ancestry()
        self._own = own

    def of_pieces(self, photo: GreyPhoto, limit: int | None = None) -> list[Match]:
        """One result for each piece, the largest first, or one for a photo with none.

        What was taken for a piece may be only a mark on stone that fills the frame. So the whole
        frame is tried where no piece is found, or where the grain goes on round the largest.
        """
        pieces = photo.scene.pieces[:limit] or (photo.frame,)
        results = [self._search(photo, piece) for piece in pieces]
        if not pieces[0].fills_frame:
            first = results[0].parent
            if first is None:
                is_mark = not any(result.parent for result in results)
            else:
                is_mark = not first.fit.whole and first.fit.continues_into(photo.surroundings())
            if is_mark and any(whole := self._search(photo, photo.frame)):
                results[0] = whole
        return [Match(parent and _place(parent), rivals) for parent, rivals in results]

    def _search(self, photo: GreyPhoto, piece: Piece) -> _Result:
        """The smallest stone that contains it, if all others that do also contain that stone.

        Where the smaller ones contradict each other, the stone that they all came from is sure.
        """
        found = self._containers(photo, piece)
        for rivals in (found, _best_scoring(found)):
            for one in rivals:
                if all(self._comes_from(one, other) for other in rivals if other is not one):
                    return _Result(one)
        # A piece that is all of a known stone must not become a second offcut of its parent.
        for one in () if any(one.fit.whole for one in found) else reversed(found):
            if all(self._comes_from(other, one) for other in found if other is not one):
                return _Result(one)
        return _Result(None, tuple(sorted(one.slab for one in found)))

    def _containers(self, photo: GreyPhoto, piece: Piece) -> list[_Container]:
        """The smallest first."""
        fits = self._gallery.fits(
            photo.cut_out(piece),
            lambda image: bool(self._others(image)),
            lambda image: not any(map(self._ancestry.has_photographed_pieces, self._others(image))),
        )
        by_slab = defaultdict(list)
        for image, fit in sorted(fits.items()):
            for slab in self._others(image):
                by_slab[slab].append(_Container(slab, image, fit))
        # A stone's widest view counts: a close-up of a slab does not make the slab small.
        found = [_smallest_first(views)[-1] for _, views in sorted(by_slab.items())]
        if (own := self._own) is not None:
            found = [c for c in found if not c.fit.whole or self._ancestry.may_replace(own, c.slab)]
        return _smallest_first([one for one in found if not self._gives_way(one, found)])

    def _others(self, image: str) -> list[str]:
        """The stones in a photo, without the piece itself and what was cut from it."""
        own = self._own
        return [
            slab
            for slab in self._slabs_in(image)
            if own is None or not (slab == own or self._ancestry.descends(slab, own))
        ]

    def _gives_way(self, one: _Container, found: list[_Container]) -> bool:
        """A stone that lacks a strip of the piece gives way to a larger one, unless declared."""
        larger = (c for c in found if CLEARLY_LARGER * c.fit.share < one.fit.share)
        return (
            len(found) > 1
            and not one.fit.whole
            and one.fit.inside < _CONTAINED
            and any(not self._ancestry.descends(one.slab, other.slab) for other in larger)
        )

    def _comes_from(self, one: _Container, other: _Container) -> bool:
        descends = self._ancestry.descends
        if descends(one.slab, other.slab) or descends(other.slab, one.slab):
            return descends(one.slab, other.slab)
        if one.fit.whole != other.fit.whole:
            return one.fit.whole
        stone = one.fit.photo.cut_out(one.fit.stone)
        fit = self._gallery.contains(other.image, stone)
        if fit is None:
            return False
        if fit.whole:
            return self._ancestry.may_replace(one.slab, other.slab)
        return fit.inside >= MIN_INSIDE


def _smallest_first(found: list[_Container]) -> list[_Container]:
    if len(found) == 1:  # its size would have its photo segmented
        return found
    return sorted(found, key=lambda one: (not one.fit.whole, -one.fit.share))


def _best_scoring(found: list[_Container]) -> list[_Container]:
    """Without those that barely match while another matches well, as a neighbouring slab may."""
    best = max((one.fit.comparison.score for one in found), default=0)
    return [one for one in found if one.fit.comparison.score >= min(SURE_SCORE, best - _CLEAR_LEAD)]


def _place(found: _Container) -> Place:
    fit, piece = found.fit, found.fit.piece
    centre, *outline = (
        (x, y) for x, y in np.vstack([centre_of(fit.outline), fit.outline]).round(1).tolist()
    )
    share = 1.0
    if not fit.whole:
        without_holes = piece.area_px / area(piece.outline)
        share = round(
            min(1, without_holes * (fit.frame_share if fit.is_close_up else fit.share)), 4
        )
    return Place(
        found.slab, found.image, centre, tuple(outline), fit.whole, piece.edges_seen, share
    )
