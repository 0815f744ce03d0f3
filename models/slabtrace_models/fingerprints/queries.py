"""The keypoints by which a piece is searched, in passes from the cheapest to the costliest."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.descriptors import Descriptors
from slabtrace_models.fingerprints.keypoints import Array, Keypoints, find_keypoints, points_of
from slabtrace_models.fingerprints.photos import PieceImage
from slabtrace_models.segmentation.polygons import frame_corners, transformed

# A pass works on the piece reduced to between one and two times its side.
_COARSE_SIDE_PX, _COARSE_PER_OCTAVE = 160, 100
_DENSE_SIDE_PX, _DENSE_PER_OCTAVE = 400, 600
_STORED_PER_OCTAVE = 400
# Descriptors stand a tilt of about 35 degrees. Views that are stretched by these ratios, along
# these directions in degrees, extend that to 50 in any direction and 60 along the photo's axes.
_TILTS = ((1.5, 0), (1.5, 90), (2.1, 0), (2.1, 90), (1.5, 45), (1.5, 135))
_TILTS_ALONG_AXES = 4
_TILTS_WHEN_SQUARE = 2  # a piece that was set square can be wrong only in its proportions
_TILTED_SIDE_PX, _TILTED_PER_OCTAVE = 340, 300


class Query(NamedTuple):
    """Keypoints of one view of a piece.

    Attributes:
        to_view: The homography from the piece's pixels to the view's.
        long_shots: How many photos are compared on as few as `min_inliers` keypoints.
    """

    keypoints: Keypoints
    to_view: Array
    long_shots: int = 1
    min_inliers: int = 3


def queries(piece: PieceImage, *, tilted: bool = True) -> Iterator[Query]:
    """Most pieces need only the first. Those of no known slab get them all."""
    yield _query(piece, _COARSE_SIDE_PX, _COARSE_PER_OCTAVE)
    tilts = _TILTS[: _TILTS_WHEN_SQUARE if piece.source.sawn else None] if tilted else ()
    # A large piece has keypoints enough, so tilt is the likelier cause of a miss.
    early = _TILTS_ALONG_AXES if np.sqrt(piece.grey.size) > _TILTED_SIDE_PX else 0
    yield from (_tilted_query(piece, *tilt) for tilt in tilts[:early])
    dense = _query(piece, _DENSE_SIDE_PX, _DENSE_PER_OCTAVE, dense=True)
    yield dense._replace(long_shots=3, min_inliers=2)
    yield from (_tilted_query(piece, *tilt) for tilt in tilts[early:])


def piece_fingerprint(piece: PieceImage) -> Descriptors:
    """By which a later photo finds the piece."""
    small = np.sqrt(piece.grey.size) < _DENSE_SIDE_PX
    found = _query(piece, _DENSE_SIDE_PX, _STORED_PER_OCTAVE, dense=small)
    return Descriptors.of(found.keypoints)


def _octave(piece: PieceImage, side_px: int) -> int:
    return int(np.log2(max(1, np.sqrt(piece.grey.size) / side_px)))


def _query(piece: PieceImage, side_px: int, per_octave: int, *, dense: bool = False) -> Query:
    # The last halving is left to the detector, whose scales then match an enrolled photo's.
    octave = _octave(piece, side_px)
    level = max(0, octave - 1)
    found = find_keypoints(piece.level(level), dense=dense, first_octave=octave - level)
    to_view = np.diag([0.5**level, 0.5**level, 1])
    return Query(_on_stone(piece, found, to_view).thinned(per_octave), to_view)


def _tilted_query(piece: PieceImage, stretch: float, degrees: float) -> Query:
    """The piece stretched along one direction, as in affine SIFT."""
    level = _octave(piece, _TILTED_SIDE_PX * 3 // 4)
    scale = min(1, _TILTED_SIDE_PX / np.sqrt(piece.level(level).size))
    angle = np.radians(degrees)
    direction = np.array([np.cos(angle), np.sin(angle)])
    along = np.outer(direction, direction)
    warp = np.eye(3)
    warp[:2, :2] = scale * (np.eye(2) + (stretch - 1) * along) / np.sqrt(stretch)
    corners = transformed(frame_corners(piece.level(level).shape[::-1]), warp)
    warp[:2, 2] = -corners.min(axis=0)
    size = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    view = cv2.warpAffine(piece.level(level), warp[:2], size, borderMode=cv2.BORDER_REPLICATE)
    to_view = warp @ np.diag([0.5**level, 0.5**level, 1])
    found = _on_stone(piece, find_keypoints(view), to_view)
    return Query(found.thinned(_TILTED_PER_OCTAVE), to_view)


def _on_stone(piece: PieceImage, keypoints: Keypoints, to_view: Array) -> Keypoints:
    if not len(keypoints.positions):
        return keypoints
    points = transformed(points_of(keypoints.positions), np.linalg.inv(to_view))
    return keypoints.only(piece.covers(points))
