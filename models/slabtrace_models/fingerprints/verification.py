"""Is it the same stone? Judged on every pixel of the two photos once they are laid together.

Spots agree on a shared belt, label or watermark, and on the veins of the next slab in the block.
Only the same stone also agrees between those, in its finest grain, all over the piece.
"""

from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.edges import Edges, find_edges
from slabtrace_models.fingerprints.grain import NOISE, shared_grain
from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.overlay import (
    Overlay,
    area,
    band,
    corners,
    levelled,
    local_mean,
    moved,
)

_MAX_SIDE = 900
_MIN_AREA_PX = 40 * 40
_TEXTURE = 0.6  # the least that is more than noise, in the fine band
_BLOWN_OUT = 250
_FULL_FRAME = 0.88


class Fit(NamedTuple):
    """A piece found on a photo. `outline` is the piece's stone, in the piece's own pixels."""

    homography: Array
    outline: Array
    whole: bool
    bounded: bool  # the outline is seen to be the stone's edge, or is the photo's
    grain: float


class AgreementMap(NamedTuple):
    """Where on a piece another photo looks the same."""

    mask: Array
    to_mask: Array

    def at(self, points: Array) -> Array:
        x, y = moved(points, self.to_mask).astype(int).T
        height, width = self.mask.shape
        return np.asarray(self.mask[y.clip(0, height - 1), x.clip(0, width - 1)])


class Comparison:
    def __init__(self, piece: Array, slab: Array, homography: Array) -> None:
        self._piece, self._slab, self._homography = piece, slab, homography
        self._overlay = overlay = Overlay.of(piece, slab, homography, _MAX_SIDE)
        self._window = max(15, round(np.sqrt(overlay.piece.size) / 14)) | 1
        self._fine = [band(image, 0.9, 1.8) for image in (overlay.piece, overlay.slab)]
        a, b = self._levelled = [levelled(detail) for detail in self._fine]
        aa, bb, ab = (local_mean(product, self._window) for product in (a * a, b * b, a * b))
        likeness = ab / np.sqrt(aa * bb + 0.01)
        shape = likeness.shape
        self._overlap = _filled(moved(corners(slab.shape), np.linalg.inv(overlay.to_slab)), shape)
        likeness[~self._overlap] = 0
        # Faint stone agrees less than bold stone, so the bar follows the best of this piece.
        bar = np.clip(0.55 * np.percentile(likeness[::4, ::4], 95), 0.2, 0.5)
        self._agrees = _without_specks(likeness > bar, self._window)
        texture = local_mean(abs(self._fine[0]), self._window)
        self._clashes = self._overlap & (texture > _TEXTURE) & (likeness < 0.6 * bar)
        self._blank = self._overlap & (texture < NOISE) & (overlay.slab >= _BLOWN_OUT)

    def agreement(self) -> AgreementMap:
        return AgreementMap(self._agrees, np.linalg.inv(self._overlay.to_piece))

    def fit(self) -> Fit | None:
        found = self.verdict()
        return found if isinstance(found, Fit) else None

    def verdict(self) -> Fit | AgreementMap | None:
        """An `AgreementMap` is of something that both show and is not the piece, such as a belt."""
        contours, _ = cv2.findContours(
            self._agrees.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        if not contours:
            return None
        hull = cv2.convexHull(np.vstack(contours)).reshape(-1, 2)
        inside = _filled(hull, self._agrees.shape)
        if area(hull) < _MIN_AREA_PX or not self._is_solid(inside):
            return self.agreement()
        grain = self._grain(inside)
        if grain is None:
            return None
        edges = find_edges(self._piece, self._slab, self._overlay, hull, self._window, self._blank)
        outline = corners(self._piece.shape)
        if not edges.on_background and self._is_the_same_view(inside):
            return Fit(self._homography, outline, True, True, grain)
        if not self._is_the_piece(inside, edges):
            return None if edges.piece_goes_on else self.agreement()
        fills = bool(inside.mean() >= _FULL_FRAME)
        if not fills and (edges.on_background or self._clashes[~inside].mean() > 0.5):
            outline = moved(_simplified(hull), self._overlay.to_piece)
        return Fit(self._homography, outline, edges.whole, fills or edges.on_background, grain)

    def _is_solid(self, inside: Array) -> bool:
        """A belt agrees round the stone, and a watermark along its strokes. Both leave holes."""
        size = np.count_nonzero(inside)
        agreeing, clashing = (
            np.count_nonzero(inside & m) / size for m in (self._agrees, self._clashes)
        )
        if (
            self._piece.shape == self._slab.shape
            and self._only_shifted()
            and _touches_frame(inside)
        ):
            # One camera may have seen one belt twice, so even a small stone on it must agree.
            textured = local_mean(abs(self._fine[0]) + abs(self._fine[1]), 5) > 2 * _TEXTURE
            differs = local_mean(abs(self._fine[0] - self._fine[1]), 5) > _TEXTURE
            if _without_specks(inside & ~self._agrees & textured & differs, self._window).any():
                return False
        return bool(agreeing > 0.3 and clashing < min(0.25, agreeing / 2.5))

    def _grain(self, inside: Array) -> float | None:
        usable = inside & ~self._clashes & (self._overlay.piece < _BLOWN_OUT)
        return shared_grain(self._overlay, self._fine, self._levelled, usable)

    def _is_the_same_view(self, inside: Array) -> bool:
        """Two close-ups of one spot at one scale, however they are turned."""
        frame = moved(corners(self._piece.shape), self._homography)
        off_centre = np.hypot(*(frame - corners(self._slab.shape)).mean(axis=0))
        return bool(
            abs(area(frame) / self._slab.size - 1) < 0.08
            and off_centre < 0.08 * min(self._slab.shape)
            and self._overlap.mean() > 0.75
            and inside[self._overlap].mean() > 0.95
        )

    def _is_the_piece(self, inside: Array, edges: Edges) -> bool:
        """Whether what agrees is the piece, rather than a part of it or something beside it."""
        share = inside.mean()
        if edges.piece_goes_on or (not edges.on_background and share < 0.3):
            return False
        if share >= _FULL_FRAME:
            return True
        core = local_mean(inside.astype(np.float32), self._window) > 0.99
        if not core.any() or _is_print(self._overlay.slab[core]):
            return False
        central = inside[inside.shape[0] // 2, inside.shape[1] // 2]
        if self._only_shifted() and _touches_frame(inside):
            return bool(central and not edges.shared)
        if edges.shared:  # as a label's edge is, but a label is small
            on_slab = share * area(moved(corners(self._piece.shape), self._homography))
            return bool(central and min(share, on_slab / self._slab.size) > 0.1)
        return True

    def _only_shifted(self) -> bool:
        """The photos differ by a shift alone, as two of one belt do."""
        frame = corners(self._piece.shape)
        shifts = moved(frame, self._homography) - frame
        return bool(np.ptp(shifts, axis=0).max() < 0.02 * max(self._piece.shape))


def _filled(outline: Array, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(mask, np.rint(outline.clip(-1e5, 1e5)).astype(np.int32), (1,))
    return mask.view(bool)


def _without_specks(mask: Array, side: int) -> Array:
    kernel = np.ones((side * 2 // 3 | 1,) * 2, np.uint8)
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, kernel).view(bool)


def _touches_frame(mask: Array) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def _is_print(greys: Array) -> bool:
    """Ink on paper has two greys far apart, and little between them."""
    low, high = np.percentile(greys, [3, 97])
    between = abs(greys - (low + high) / 2) < (high - low) / 4
    return bool(high - low > 80 and between.mean() < 0.25)


def _simplified(hull: Array) -> Array:
    box = cv2.boxPoints(cv2.minAreaRect(hull))
    if area(hull) > 0.87 * area(box):
        return box
    return cv2.approxPolyDP(hull, 0.01 * cv2.arcLength(hull, True), True).reshape(-1, 2)
