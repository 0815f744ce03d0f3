"""Telling a stone from the next slab of its block, which has its veins but not its grain."""

import cv2
import numpy as np

from slabtrace_models.fingerprints.keypoints import Array
from slabtrace_models.fingerprints.overlay import Overlay, band, levelled, local_mean

NOISE = 0.42  # the most that a good camera's noise leaves in the fine band

_SPARSE = np.s_[::2, ::2]


def shared_grain(
    overlay: Overlay, fine: list[Array], fine_levelled: list[Array], usable: Array
) -> float | None:
    """How well the two agree away from veins and print, if that shows them to be one stone."""
    loudness = local_mean(abs(fine[1]), 7)[_SPARSE]
    usable = usable[_SPARSE] & (loudness > 0.03)
    if np.count_nonzero(usable) < 100:
        return None
    quiet = usable & (loudness <= np.median(loudness[usable]))
    grain = _correlation(*(detail[_SPARSE][quiet] for detail in fine_levelled))
    if grain > 0.72:
        return grain

    # On faint stone the camera's noise is allowed to spoil the agreement, and nothing else:
    # little is left over, and the fine grain shows through as the coarse pattern does.
    slope, rest = _regression(*(detail[_SPARSE][quiet] for detail in fine))
    coarse, _ = _regression(*(band(cv2.pyrDown(i), 1.2, 3.5)[usable] for i in overlay[:2]))
    beyond_chance = grain > max(0.2, 10 / np.sqrt(np.count_nonzero(quiet)))
    if beyond_chance and rest < NOISE and slope > 0.5 * coarse > 0:
        return grain

    # A noisy or blurred camera spoils only the finest band. Another stone's grain spoils the next.
    middle = [band(image, 1.8, 3.6) for image in overlay[:2]]
    _, middle_rest = _regression(*(detail[_SPARSE][quiet] for detail in middle))
    middle_grain = _correlation(*(levelled(detail, 15)[_SPARSE][quiet] for detail in middle))
    return grain if grain > 0.55 and middle_grain > 0.92 and middle_rest < 0.85 * rest else None


def _correlation(piece: Array, slab: Array) -> float:
    return float(piece @ slab / np.sqrt((piece @ piece) * (slab @ slab) + 1e-9))


def _regression(piece: Array, slab: Array) -> tuple[float, float]:
    """How strongly the slab's detail shows in the piece, and the median of what is left."""
    slope = float(piece @ slab / (slab @ slab + 1e-9))
    return slope, float(np.median(abs(piece - slope * slab)))
