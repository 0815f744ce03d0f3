"""Divides a row or grid of pieces along the saw cuts or narrow gaps between them."""

from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.features import COLOUR, MATERIAL_UNITS, Features
from slabtrace_models.segmentation.polygons import Points, frame_corners, side_lengths, transformed

# Lengths are in the features' pixels, and contrasts in MATERIAL_UNITS.
MAX_GAP_PX = 15
MIN_PIECE_PX = 30
MIN_GAP_CONTRAST = 3.0
MAX_PIECES = 24


def divide(features: Features, corners: Points) -> list[Points]:
    """The cells between the gaps that cross a quadrilateral from side to side. Empty if none do."""
    width, height = (round(side) for side in side_lengths(corners).reshape(2, 2).mean(axis=0))
    if min(width, height) < MIN_PIECE_PX:
        return []
    square = frame_corners((width, height)).astype(np.float32)
    to_photo = cv2.getPerspectiveTransform(square, corners.astype(np.float32))
    colour = np.ascontiguousarray(features[..., COLOUR]) / MATERIAL_UNITS[COLOUR]
    face = cv2.warpPerspective(
        colour, to_photo, (width, height), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    cells = list(product(_spans(face), _spans(face.transpose(1, 0, 2))))
    if not 1 < len(cells) <= MAX_PIECES:
        return []
    return [
        transformed(frame_corners((right - left, bottom - top)) + np.array([left, top]), to_photo)
        for (left, right), (top, bottom) in cells
    ]


def _spans(face: NDArray[Any]) -> list[tuple[int, int]]:
    """The runs of columns between gaps. A gap differs from the stone on both sides of it."""
    bands = cv2.resize(face, (face.shape[1], 16), interpolation=cv2.INTER_AREA)
    before, after = (np.roll(bands, shift, axis=1) for shift in (MAX_GAP_PX, -MAX_GAP_PX))
    contrast = np.minimum(*(np.linalg.norm(bands - side, axis=2) for side in (before, after)))
    profile = np.quantile(contrast, 0.3, axis=0)
    is_gap = profile > max(MIN_GAP_CONTRAST, 3 * np.median(profile))
    changes = np.flatnonzero(np.diff(np.r_[True, is_gap, True])).tolist()
    runs = list(pairwise(changes))[::2]
    return [(start, end) for start, end in runs if end - start >= MIN_PIECE_PX]
