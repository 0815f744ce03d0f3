"""From the photos that contain a piece to the one stone that it came from, or to none."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from slabtrace.records import Place
from slabtrace_models.fingerprints.descriptors import GreyPhoto
from slabtrace_models.fingerprints.gallery import Gallery
from slabtrace_models.fingerprints.overlay import area, corners, moved, refine, scaling, zoom
from slabtrace_models.fingerprints.verification import Comparison, Fit

_CONTAINED = 0.97
_CLEARLY_LARGER = 1.5


class Ancestry:
    """What is known of stones beside their photos. By itself: nothing."""

    def descends(self, slab: str, ancestor: str) -> bool:
        """Whether declared cuts lead from `ancestor` to `slab`."""
        return False

    def may_replace(self, slab: str, other: str) -> bool:
        """Whether `slab` can be a new ID for `other`. Never true both ways."""
        return False


class _Candidate(NamedTuple):
    slab: str
    image: str
    fit: Fit


def locate(
    gallery: Gallery,
    piece: GreyPhoto,
    slabs_in: Callable[[str], Iterable[str]],
    ancestry: Ancestry | None = None,
    own: str | None = None,
) -> Place | None:
    """The smallest stone that contains the piece, if all others that do also contain that stone.

    Where the smaller ones contradict each other, the stone that they all came from is still sure.
    `slabs_in` says which stones a photo stands for, and `own` is the piece's ID if it has one.
    """
    kin = ancestry or Ancestry()

    def strangers(image: str) -> list[str]:
        return [
            slab
            for slab in slabs_in(image)
            if own is None or not (slab == own or kin.descends(slab, own))
        ]

    by_slab = defaultdict(list)
    for image, fit in sorted(gallery.fits(piece, lambda image: bool(strangers(image))).items()):
        for slab in strangers(image):
            by_slab[slab].append(_Candidate(slab, image, fit))

    def view_size(candidate: _Candidate) -> tuple[bool, float]:
        pixels = gallery.face(candidate.image).grey.size
        return not candidate.fit.whole, pixels / zoom(
            candidate.fit.homography, piece.grey.shape
        ) ** 2

    # A stone's widest view counts: a close-up of a slab does not make the slab small.
    candidates = [max(views, key=view_size) for _, views in sorted(by_slab.items())]
    if own is not None:
        candidates = [c for c in candidates if not c.fit.whole or kin.may_replace(own, c.slab)]

    def overhung(one: _Candidate) -> bool:
        """A stone that lacks a strip of the piece gives way to a larger one, unless declared."""
        larger = [c for c in candidates if view_size(c)[1] > _CLEARLY_LARGER * view_size(one)[1]]
        return (
            any(not kin.descends(one.slab, other.slab) for other in larger)
            and not one.fit.whole
            and _share_inside(one.fit, gallery.face(one.image)) < _CONTAINED
        )

    candidates = sorted((c for c in candidates if not overhung(c)), key=view_size)
    for rivals in (candidates, _best_fitting(candidates)):
        for one in rivals:
            if all(_comes_from(gallery, kin, one, other) for other in rivals if other is not one):
                return _place(one, gallery.face(one.image))
    for one in reversed(candidates):
        if all(_comes_from(gallery, kin, other, one) for other in candidates if other is not one):
            return _place(one, gallery.face(one.image))
    return None


def _share_inside(fit: Fit, face: GreyPhoto) -> float:
    outline = moved(fit.outline, fit.homography).astype(np.float32)
    inside, _ = cv2.intersectConvexConvex(outline, corners(face.grey.shape).astype(np.float32))
    return inside / area(outline)


def _best_fitting(candidates: list[_Candidate]) -> list[_Candidate]:
    """Without those that leave far more of the grain unexplained than the best does."""
    least = min((1 - c.fit.grain for c in candidates), default=0)
    return [c for c in candidates if 1 - c.fit.grain < max(2 * least, least + 0.1)]


def _comes_from(gallery: Gallery, kin: Ancestry, one: _Candidate, other: _Candidate) -> bool:
    if kin.descends(one.slab, other.slab) or kin.descends(other.slab, one.slab):
        return kin.descends(one.slab, other.slab)
    if one.fit.whole and not other.fit.whole:
        return True
    inner, outer = gallery.face(one.image).grey, gallery.face(other.image).grey
    through_piece = other.fit.homography @ np.linalg.inv(one.fit.homography)
    anchors = moved((one.fit.outline + one.fit.outline.mean(axis=0)) / 2, one.fit.homography)
    homography = refine(inner, outer, through_piece, anchors)
    fit = None if homography is None else Comparison(inner, outer, homography).fit()
    return (
        fit is not None and fit.bounded and (not fit.whole or kin.may_replace(one.slab, other.slab))
    )


def _place(found: _Candidate, face: GreyPhoto) -> Place:
    to_original = scaling(face.reduction, face.reduction) @ found.fit.homography
    outline = moved(found.fit.outline, to_original)
    centre, *points = (
        (x, y) for x, y in np.vstack([outline.mean(axis=0), outline]).round(1).tolist()
    )
    return Place(found.slab, found.image, centre, tuple(points), found.fit.whole)
