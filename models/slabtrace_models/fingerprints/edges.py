"""Where the stone ends. Walks round the part that two photos have in common, and looks out."""

from typing import NamedTuple

import cv2
import numpy as np

from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.overlay import Overlay, moved

_STOPS = 48
_PATCH = (np.indices((7, 7)).reshape(2, -1).T - 3) / 10


class Edges(NamedTuple):
    on_background: bool  # the piece's photo shows something else round it, such as a belt
    shared: bool  # the other photo shows an edge in the same place
    piece_goes_on: bool  # past the end of the other photo's stone, which is then no parent
    whole: bool  # the other photo's stone ends all round


def find_edges(
    piece: Array, slab: Array, overlay: Overlay, hull: Array, window: int, blank: Array
) -> Edges:
    """Where the overlay is `blank`, neither photo shows whether stone goes on."""
    stops, outwards = _walk(hull)
    inner, outer = (
        (stops + side * window * outwards)[:, None] + window * _PATCH for side in (-0.7, 1.0)
    )
    piece_out, piece_step = _look(piece, overlay.to_piece, inner, outer)
    slab_out, slab_step = _look(slab, overlay.to_slab, inner, outer)
    slab_ends = slab_out | slab_step
    unseen = cv2.remap(blank.view(np.uint8), outer.astype(np.float32), None, cv2.INTER_NEAREST)
    goes_on = slab_ends & ~piece_out & ~piece_step & (unseen.mean(axis=1) < 0.5)
    return Edges(
        on_background=bool(piece_step.sum() > max(3, 0.5 * (~piece_out).sum())),
        shared=bool((piece_step & slab_ends).sum() > 0.7 * piece_step.sum()),
        piece_goes_on=bool(goes_on.mean() > 0.12),
        whole=bool(slab_ends.mean() > 0.9),
    )


def _walk(hull: Array) -> tuple[Array, Array]:
    """Evenly spaced points on a convex outline, and the way out at each."""
    ring = np.vstack([hull, hull[:1]]) @ [1, 1j]
    along = np.r_[0, np.cumsum(abs(np.diff(ring)))]
    stops = np.interp((np.arange(_STOPS) + 0.5) * along[-1] / _STOPS, along, ring)
    outwards = -1j * (np.roll(stops, -1) - np.roll(stops, 1))
    outwards *= np.sign(np.vdot(stops - stops.mean(), outwards).real) / (abs(outwards) + 1e-9)
    return np.c_[stops.real, stops.imag], np.c_[outwards.real, outwards.imag]


def _look(photo: Array, to_photo: Array, inner: Array, outer: Array) -> tuple[Array, Array]:
    """At each stop: whether the photo ends, and whether its shade or contrast takes a step."""
    inner, outer = (moved(p.reshape(-1, 2), to_photo).reshape(p.shape) for p in (inner, outer))
    middle = outer.mean(axis=1)
    out = ((middle < 0) | (middle > np.array(photo.shape[::-1]) - 1)).any(axis=1)
    change = _appearance(photo, outer) - _appearance(photo, inner)
    # A vein or a crystal changes one stop; an edge changes its neighbours too.
    change = np.median([np.roll(change, shift, axis=0) for shift in range(-2, 3)], axis=0)
    return out, ~out & (np.linalg.norm(change, axis=1) > 1)


def _appearance(photo: Array, patches: Array) -> Array:
    """Shade and contrast, each in units of the least change that is an edge."""
    xy = patches.astype(np.float32)
    greys = cv2.remap(photo, xy, None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    shade, contrast = np.log(greys.mean(axis=1) + 15), np.log(greys.std(axis=1) + 1.5)
    return np.column_stack([shade / 0.25, contrast / 0.7])
