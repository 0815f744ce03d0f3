"""Finds every piece in a photo."""

import hashlib
import threading
from collections import OrderedDict

import cv2
import numpy as np

from slabtrace_models.data.images import Rgb, blank_reason, check_image, decode_image
from slabtrace_models.segmentation.piece import Piece, Scene
from slabtrace_models.segmentation.polygons import clockwise, resized

# Changes whenever outlines do, so that features cached from a piece's face are made again.
VERSION = 1
MAX_SIDE_PX = 1600
SCENES_KEPT = 64

_recent: OrderedDict[bytes, Scene] = OrderedDict()
_lock = threading.Lock()


def read_scene(data: bytes) -> Scene:
    """The pieces in an image file. Raises BadInput for what is not a whole image.

    Recent results are kept, since classifying, matching and sizing each ask for the same photo.
    """
    key = hashlib.sha256(data).digest()
    with _lock:
        scene = _recent.get(key)
    if scene is None:
        width, height, _ = check_image(data)
        scene = find_pieces(decode_image(data, MAX_SIDE_PX), (width, height))
        with _lock:
            _recent[key] = scene
            if len(_recent) > SCENES_KEPT:
                _recent.popitem(last=False)
    return scene


def find_pieces(rgb: Rgb, photo_size: tuple[int, int] | None = None) -> Scene:
    """`photo_size` is the photo's own width and height, where `rgb` is a reduced copy."""
    size = photo_size or (rgb.shape[1], rgb.shape[0])
    if blank_reason(rgb):
        return Scene(size, ())
    small = cv2.resize(rgb, (256, 256), interpolation=cv2.INTER_AREA)
    lab = cv2.blur(cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32), (3, 3))
    border = np.concatenate([lab[1], lab[-2], lab[:, 1], lab[:, -2]])[::8]
    differs = np.linalg.norm(lab[:, :, None] - border, axis=3).min(axis=2) > 8
    solid = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    pieces = []
    for contour in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        hull = cv2.convexHull(contour)
        if cv2.contourArea(contour) > max(0.02 * solid.size, 0.9 * cv2.contourArea(hull)):
            outline = resized(cv2.approxPolyDP(hull, 2, True)[:, 0], (256, 256), size)
            pieces.append(Piece(size, clockwise(outline), edges_seen=True))
    pieces.sort(key=lambda piece: -piece.area_px)
    return Scene(size, tuple(pieces) or (Piece.whole_frame(size),))
