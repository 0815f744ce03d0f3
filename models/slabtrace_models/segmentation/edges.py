"""Moves a rough outline onto the edges in the photo, and measures how well they bear it out.

Both work on strips: the features sampled along an outline and across it, inside first. A step is
the difference between two narrow bands of a strip, in units of the steps that grain alone makes.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.features import NOISE_FLOOR, Features, sampled
from slabtrace_models.segmentation.polygons import (
    Points,
    evenly_spaced,
    perimeter,
)

Array = NDArray[Any]

# Lengths are in the features' pixels.
BAND_PX = 3
MARGIN_PX = 10
FRAME_PX = 3
SIDE_SAMPLES, CURVE_SAMPLES = 96, 360
# Steps are averaged over so many samples along a strip: few for broken edges, many for faint ones.
SMOOTHING_SAMPLES = (3, 17)
MIN_STEP = 3.5
MIN_SHARE_OF_PEAK = 0.7
# Colour places an edge more exactly than grain does.
CHANNEL_WEIGHTS = np.array([1, 0.7, 0.7, 0.5, 0.25], np.float32)
BEND_COST = 0.35


class EdgeEvidence(NamedTuple):
    """For each sample along an outline.

    Attributes:
        length: How much of the outline it stands for.
        on_frame: It lies at the photo's border or beyond, where no edge can be seen.
        supported: There is a sharp step here, and no larger one beside it.
        inside: The mean features of a wide band within the outline; `outside` likewise.
        next_to: Those of a narrow band just outside, which a gap between two pieces fills.
    """

    points: Points
    length: Array
    on_frame: Array
    supported: Array
    inside: Array
    outside: Array
    next_to: Array

    @property
    def support(self) -> float:
        """The supported share of what is not on the frame."""
        seen = self.length * ~self.on_frame
        return float(seen @ self.supported / seen.sum()) if seen.any() else 0.0

    @property
    def frame_share(self) -> float:
        return float(self.length @ self.on_frame / self.length.sum())


def joined(parts: list[EdgeEvidence]) -> EdgeEvidence:
    return EdgeEvidence(*map(np.concatenate, zip(*parts, strict=True)))


def side_evidence(features: Features, start: Points, end: Points) -> EdgeEvidence:
    points, normals = along_side(start, end)
    return _evidence(features, points, normals, float(np.linalg.norm(end - start)))


def curve_evidence(features: Features, ring: Points) -> EdgeEvidence:
    return _evidence(features, *along_curve(ring), perimeter(ring))


def fit_side(features: Features, start: Points, end: Points, reach: int) -> tuple[Points, float]:
    """The ends of the line with the largest steps within `reach`, and its supported share."""
    points, normals = along_side(start, end)
    if _on_frame(features, points).mean() > 0.7:
        return np.array([start, end]), 1.0
    steps = _steps(strip_of(features, points, normals, reach + MARGIN_PX))[:, MARGIN_PX:-MARGIN_PX]
    chunks = min(24, len(points))
    gains = cv2.resize(_gain(steps), (2 * reach + 1, chunks), interpolation=cv2.INTER_AREA)
    ends = np.indices((2 * reach + 1,) * 2).reshape(2, -1, 1)
    share = (np.arange(chunks) + 0.5) / chunks
    paths = np.rint(ends[0] + (ends[1] - ends[0]) * share).astype(np.intp)
    totals = gains[np.arange(chunks), paths].sum(axis=1)
    # Rounding makes neighbouring lines tie, and their mean lies between pixels.
    first, last = ends[:, totals >= totals.max() - 1e-6, 0].mean(axis=1)
    path = np.rint(np.linspace(first, last, len(points))).astype(np.intp)
    supported = float(np.mean(steps[np.arange(len(points)), path] > MIN_STEP))
    return points[[0, -1]] + (np.array([[first], [last]]) - reach) * normals[0], supported


def fit_curve(features: Features, ring: Points, reach: int) -> Points:
    """The smooth closed curve with the largest steps within `reach`, by dynamic programming."""
    points, normals = along_curve(ring, smooth=True)
    steps = _steps(strip_of(features, points, normals, reach + MARGIN_PX), (3,))
    gains = _gain(steps[:, MARGIN_PX:-MARGIN_PX])
    gains[_on_frame(features, points), reach] = gains.max()
    offsets = np.arange(2 * reach + 1)
    bends = BEND_COST * np.abs(offsets[:, None] - offsets) ** 1.5
    # Running on past both ends stands in for closing the curve.
    overlap = len(points) // 10
    totals, sources = np.zeros(len(offsets)), []
    for gain in np.pad(gains, ((overlap, overlap), (0, 0)), "wrap"):
        options = totals - bends
        sources.append(options.argmax(axis=1))
        totals = options[offsets, sources[-1]] + gain
    path = [int(totals.argmax())]
    for source in sources[:0:-1]:
        path.append(source[path[-1]])
    shifts = np.array(path[::-1][overlap : overlap + len(points)]) - reach
    return _smoothed(points + shifts[:, None] * normals, 0.7)


def along_side(start: Points, end: Points) -> tuple[Points, Points]:
    """The corners themselves are left out, since the next side crosses the strip there."""
    length = max(float(np.linalg.norm(end - start)), 1)
    inset = min(3 / length, 0.2)
    shares = np.linspace(inset, 1 - inset, int(np.clip(length / 2, 4, SIDE_SAMPLES)))[:, None]
    normal = (end - start)[::-1] * [1, -1] / length
    return start + shares * (end - start), np.broadcast_to(normal, (len(shares), 2))


def along_curve(ring: Points, smooth: bool = False) -> tuple[Points, Points]:
    points = evenly_spaced(ring, int(np.clip(perimeter(ring) / 2.5, 24, CURVE_SAMPLES)))
    course = _smoothed(points, 3)
    tangents = np.roll(course, -1, axis=0) - np.roll(course, 1, axis=0)
    normals = tangents[:, ::-1] * [1, -1] / np.linalg.norm(tangents, axis=1)[:, None].clip(1e-6)
    return course if smooth else points, normals


def _smoothed(ring: Points, samples: float) -> Points:
    pad = int(3 * samples) + 1
    wrapped = np.pad(ring, ((pad, pad), (0, 0)), "wrap")
    return cv2.GaussianBlur(wrapped, (1, 2 * pad + 1), 0, sigmaY=samples)[pad:-pad]


def _on_frame(features: Features, points: Points) -> Array:
    far = np.subtract(features.shape[1::-1], 1 + FRAME_PX)
    return np.asarray(((points < FRAME_PX) | (points > far)).any(axis=1))


def strip_of(features: Features, points: Points, normals: Points, reach: int) -> Array:
    """[points, 2 * reach + 1, channels]."""
    offsets = np.arange(-reach, reach + 1)[:, None]
    return sampled(features, points[:, None] + offsets * normals[:, None])


def _steps(strip: Array, smoothing: tuple[int, ...] = SMOOTHING_SAMPLES) -> Array:
    """[points, offsets]: the size of the step at each place of a strip."""
    across = np.sign(np.arange(-BAND_PX, BAND_PX + 1))[None] / BAND_PX
    raw = cv2.filter2D(strip, -1, across, borderType=cv2.BORDER_REPLICATE)
    middle = strip.shape[1] // 2
    squares = []
    for samples in smoothing:
        sizes = np.abs(cv2.blur(raw, (1, samples)))
        halves = (sizes[::3, : middle - BAND_PX], sizes[::3, middle + BAND_PX + 1 :])
        inner, outer = (_median(half.reshape(-1, strip.shape[2])) for half in halves)
        variance = 1.1 * (inner**2 + outer**2) + NOISE_FLOOR**2
        squares.append(np.square(sizes) @ (CHANNEL_WEIGHTS / variance))
    return np.asarray(np.sqrt(np.mean(squares, axis=0)))


def _median(rows: Array) -> Array:
    return np.sort(rows.T, axis=1)[:, len(rows) // 2]


def _gain(steps: Array) -> Array:
    """Grows slowly, so that a long faint edge outweighs a short strong one."""
    return np.asarray(np.log1p(np.square(steps / MIN_STEP)), np.float32)


def _evidence(features: Features, points: Points, normals: Points, length: float) -> EdgeEvidence:
    reach = MARGIN_PX + BAND_PX
    strip = strip_of(features, points, normals, reach)
    steps = _steps(strip)
    here = steps[:, reach - 1 : reach + 2].max(axis=1)
    beside = steps[:, reach - BAND_PX - 1 : reach + BAND_PX + 2].max(axis=1)
    smooth = cv2.blur(strip, (1, 7))
    return EdgeEvidence(
        points=points,
        length=np.full(len(points), length / len(points)),
        on_frame=_on_frame(features, points),
        supported=(here > MIN_STEP) & (here > MIN_SHARE_OF_PEAK * beside),
        inside=smooth[:, :MARGIN_PX].mean(axis=1),
        outside=smooth[:, -MARGIN_PX:].mean(axis=1),
        next_to=smooth[:, reach + 1 : reach + 1 + BAND_PX].mean(axis=1),
    )
