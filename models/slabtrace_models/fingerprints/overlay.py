"""Laying a slab's photo over a piece's, pixel for pixel. A placing maps piece to slab."""

from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.keypoints import Array

_TRACKING_SIDE = 224
_MIN_TRACKED = 8
_MIN_SIDE = 32
_ACROSS = (np.indices((6, 6)).reshape(2, -1).T + 0.5) / 6


def moved(points: Array, matrix: Array) -> Array:
    return cv2.perspectiveTransform(np.asarray(points, float)[None], matrix).reshape(-1, 2)


def corners(shape: tuple[int, ...]) -> Array:
    height, width = shape
    right, bottom = width - 0.5, height - 0.5
    return np.array([[-0.5, -0.5], [right, -0.5], [right, bottom], [-0.5, bottom]])


def area(outline: Array) -> float:
    return cv2.contourArea(outline.astype(np.float32))


def zoom(homography: Array, shape: tuple[int, ...]) -> float:
    """Slab pixels to one of the piece's."""
    return float(np.sqrt(area(moved(corners(shape), homography)) / (shape[0] * shape[1])))


def scaling(x: float, y: float) -> Array:
    """What resizing by these factors does to a pixel's coordinates."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def band(image: Array, fine: float, coarse: float) -> Array:
    """The detail between two blurs, in pixels."""
    sizes = ((2 * round(2.5 * blur) + 1, blur) for blur in (fine, coarse))
    sharp, soft = (cv2.GaussianBlur(image, (size, size), blur) for size, blur in sizes)
    return cv2.subtract(sharp, soft)


def local_mean(image: Array, side: int) -> Array:
    return cv2.blur(image, (side, side))


def levelled(detail: Array, side: int = 9) -> Array:
    """With the same contrast everywhere, so that a bold vein counts no more than faint grain."""
    return np.asarray(detail / (local_mean(abs(detail), side) + 0.02))


class Overlay(NamedTuple):
    """Both photos on one canvas, no finer than the coarser of them."""

    piece: Array
    slab: Array
    to_piece: Array
    to_slab: Array

    @classmethod
    def of(cls, piece: Array, slab: Array, homography: Array, max_side: int) -> "Overlay":
        scale = min(1.0, zoom(homography, piece.shape), max_side / np.sqrt(piece.size))
        height, width = (max(2, round(side * scale)) for side in piece.shape)
        to_piece = scaling(piece.shape[1] / width, piece.shape[0] / height)
        canvas = cv2.resize(piece.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
        to_slab = homography @ to_piece
        return cls(canvas, _view(slab, to_slab, canvas.shape), to_piece, to_slab)


def _view(photo: Array, to_photo: Array, shape: tuple[int, ...]) -> Array:
    reach = moved(corners(shape), to_photo)
    last = np.array(photo.shape[::-1])
    left, top = np.clip(reach.min(axis=0) - 2, 0, last - 1).astype(int)
    right, bottom = np.clip(reach.max(axis=0) + 3, (left + 1, top + 1), last).astype(int)
    part: Array = photo[top:bottom, left:right].astype(np.float32)
    to_part = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]) @ to_photo
    step = int(zoom(to_photo, shape) + 0.5)
    if 1 < step < min(part.shape):  # warping alone would alias
        part = cv2.resize(part, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        to_part = scaling(1 / step, 1 / step) @ to_part
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(part, to_part, shape[::-1], None, flags, cv2.BORDER_REPLICATE)


def refine(piece: Array, slab: Array, homography: Array, anchors: Array) -> Array | None:
    """The placing to a fraction of a pixel, tilt included, or None if the grain doesn't follow it.

    `anchors` are points of the piece that are thought to be on the stone.
    """
    followed = _follow(piece, slab, homography, anchors)
    if followed:
        homography, anchors = followed
    # A stone that is small in its photo needs a closer look than the whole photo gets.
    margin = 0.1 * np.ptp(anchors, axis=0)
    left, top = corner = np.maximum(anchors.min(axis=0) - margin, 0).astype(int)
    right, bottom = (anchors.max(axis=0) + margin).astype(int)
    part = piece[top:bottom, left:right]
    if piece.size > max(3 * part.size, 2 * _TRACKING_SIDE**2) and min(part.shape) > _MIN_SIDE:
        to_piece = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]])
        if closer := _follow(part, slab, homography @ to_piece, anchors - corner):
            better = closer[0] @ np.linalg.inv(to_piece)
            if _plausible(better, piece.shape):
                return np.asarray(better)
    return homography if followed else None


def _follow(
    piece: Array, slab: Array, homography: Array, anchors: Array
) -> tuple[Array, Array] | None:
    """A better placing, and the points of the piece that it rests on."""
    for _ in range(4):
        if not _plausible(homography, piece.shape):
            return None
        overlay = Overlay.of(piece, slab, homography, _TRACKING_SIDE)
        from_piece = np.linalg.inv(overlay.to_piece)
        here, there = _track(overlay, moved(anchors, from_piece))
        if len(here) < _MIN_TRACKED:
            return None
        correction, inliers = cv2.findHomography(here, there, cv2.RANSAC, 1.0, maxIters=100)
        if correction is None or inliers.sum() < _MIN_TRACKED:
            return None
        homography = overlay.to_slab @ correction @ from_piece
        frame = corners(overlay.piece.shape)
        if abs(moved(frame, correction) - frame).max() < 2.5:
            break
    points = moved(here[inliers.ravel() > 0], overlay.to_piece)
    return (homography, points) if _plausible(homography, piece.shape) else None


def _plausible(homography: Array, shape: tuple[int, ...]) -> bool:
    """Not mirrored, folded or shrunk to nothing, nor tilted as no camera over a slab is."""
    frame = corners(shape)
    depths = frame @ homography[2, :2] + homography[2, 2]
    if not np.isfinite(homography).all() or depths.min() <= 0.4 * depths.max():
        return False
    return (
        cv2.contourArea(moved(frame, homography).astype(np.float32), oriented=True) > _MIN_SIDE**2
    )


def _track(overlay: Overlay, anchors: Array) -> tuple[Array, Array]:
    """Where patches of the piece really are on the slab."""
    piece, slab = (
        cv2.convertScaleAbs(np.clip(levelled(band(image, 1.0, 3.5), 15), -3, 3), alpha=40, beta=128)
        for image in (overlay.piece, overlay.slab)
    )
    points = np.vstack([_ACROSS * piece.shape[::-1], anchors[:: 1 + len(anchors) // 20]])
    here = points.astype(np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
    there, found, error = cv2.calcOpticalFlowPyrLK(
        slab, piece, here, here.copy(), winSize=(24, 24), maxLevel=1, criteria=stop
    )
    # Unrelated patches differ by about 55 a pixel.
    good = (found.ravel() > 0) & (error.ravel() < 42)
    return there[good], here[good]
