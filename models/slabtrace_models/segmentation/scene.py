"""Finds every piece in a photo."""

import hashlib
import threading
from collections import OrderedDict
from dataclasses import replace

from slabtrace_models.data.images import Rgb, blank_reason, check_image, decode_image
from slabtrace_models.segmentation.advice import advice_for
from slabtrace_models.segmentation.backdrop import on_plain_backdrop
from slabtrace_models.segmentation.background import Background
from slabtrace_models.segmentation.candidates import FittedOutline
from slabtrace_models.segmentation.features import Features, pixel_features, reduced
from slabtrace_models.segmentation.ground import is_ground
from slabtrace_models.segmentation.piece import Piece, Scene
from slabtrace_models.segmentation.polygons import Points, clipped, resized
from slabtrace_models.segmentation.proposals import find_candidates
from slabtrace_models.segmentation.refinement import refine
from slabtrace_models.segmentation.selection import choose, find_holes

# Changes whenever outlines do, so that features cached from a piece's face are made again.
VERSION = 5
MAX_SIDE_PX = 1600
SCENES_KEPT = 64
# A smaller or narrower image is a crop of one stone, and is taken as it is.
MIN_SEARCHED_SIDE_PX, MIN_ADVISED_SIDE_PX, MIN_ASPECT = 300, 480, 0.1
MAX_UNSEEN_SHARE = 0.02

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
    whole = Piece.whole_frame(size)
    if max(size) < MIN_SEARCHED_SIDE_PX or min(rgb.shape[:2]) < MIN_ASPECT * max(rgb.shape[:2]):
        return Scene(size, (whole,))
    rgb = reduced(rgb, MAX_SIDE_PX)
    features = pixel_features(rgb)
    background = Background(features)
    found = on_plain_backdrop(rgb, features)
    # A studio's highlights and close crops are as its photographer meant them.
    in_studio = bool(found) and not any(one.straight for one in found)
    if not found and not background.is_uniform():
        found = choose(find_candidates(rgb, features, background), features, background)
    if not found and is_ground(features):
        return Scene(size, ())
    pieces = [_piece(one, rgb, features, background, size) for one in found] or [whole]
    if not in_studio and max(size) >= MIN_ADVISED_SIDE_PX:
        pieces = [replace(piece, advice=advice_for(piece, rgb)) for piece in pieces]
    return Scene(size, tuple(sorted(pieces, key=lambda piece: -piece.area_px)))


def _piece(
    found: FittedOutline,
    rgb: Rgb,
    features: Features,
    background: Background,
    size: tuple[int, int],
) -> Piece:
    def in_photo(one: FittedOutline, hole: bool = False) -> Points:
        return clipped(resized(refine(rgb, one, hole=hole), rgb.shape[1::-1], size), size)

    return Piece(
        size,
        in_photo(found),
        tuple(in_photo(one, hole=True) for one in find_holes(found.outline, features, background)),
        edges_seen=found.evidence.frame_share < MAX_UNSEEN_SHARE,
    )
