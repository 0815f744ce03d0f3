"""Quadrilateral proposals from straight edges, which survive a shadow, glare or a busy ground."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.features import (
    LIGHTNESS,
    MATERIAL_UNITS,
    YELLOW_BLUE,
    Features,
    sampled,
)
from slabtrace_models.segmentation.polygons import Points, area, clockwise, is_sliver

Array = NDArray[Any]

# Lengths are in the features' pixels.
MIN_SEGMENT_PX, MIN_SEED_PX, MIN_SIDE_PX = 10, 14, 28
COLLINEAR_PX, COLLINEAR_SINE = 2.5, 0.15
OVERSHOOT_PX = 20
MAX_LINES = 64
SECTORS = 12
MIN_CORNER_SINE = 0.7
MIN_SIDE_COVER, MIN_MERIT = 0.35, 0.5
# One piece and the boards around it make many quadrilaterals, which must not crowd out the others.
MAX_PROPOSALS, MAX_AT_ONE_PLACE, MAX_CONSIDERED = 30, 6, 600
SAME_OUTLINE_SHARE = 0.88
# Grey levels for each unit of a channel, as the segment detector is given it.
CHANNEL_GAINS = {LIGHTNESS: 110, YELLOW_BLUE: 400}


class Lines(NamedTuple):
    """`covered[n, t]` is how many of the first `t` pixels along line `n` show an edge."""

    origins: Array
    directions: Array
    covered: Array


def line_segments(features: Features) -> Array:
    """[segments, 2 ends, (x, y)], the likeliest edges of a piece first."""
    detector = cv2.createLineSegmentDetector(cv2.LSD_REFINE_STD, 0.6, 0.6, 1.2)
    found: list[Array] = [np.zeros((0, 2, 2))]
    for channel, gain in CHANNEL_GAINS.items():
        plane = cv2.extractChannel(features, channel)
        levels = cv2.convertScaleAbs(plane, alpha=gain, beta=-gain * float(plane.min()))
        if (segments := detector.detect(levels)[0]) is not None:
            found.append(segments.reshape(-1, 2, 2))
    ends = np.concatenate(found)
    lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1)
    ends, lengths = ends[lengths >= MIN_SEGMENT_PX], lengths[lengths >= MIN_SEGMENT_PX]
    return np.asarray(
        ends[np.argsort(-_priorities(features, ends, lengths))] if len(ends) else ends
    )


def _priorities(features: Features, ends: Array, lengths: Array) -> Array:
    """Length and contrast, discounted in a crowded direction such as that of a pallet's grain."""
    spans = ends[:, 1] - ends[:, 0]
    normals = spans[:, ::-1] * [1, -1] / lengths[:, None]
    points = ends[:, :1] + np.linspace(0.1, 0.9, 5)[:, None] * spans[:, None]
    left, right = (sampled(features, points + side * normals[:, None]) for side in (-3, 3))
    contrasts = np.linalg.norm((left - right).mean(axis=1) / MATERIAL_UNITS, axis=1)
    strengths = lengths * np.minimum(contrasts, 12)
    sectors = np.rint(np.arctan2(spans[:, 1], spans[:, 0]) / np.pi * SECTORS) % SECTORS
    stronger = (sectors[:, None] == sectors) & (strengths[:, None] < strengths)
    return np.asarray(strengths / (1 + stronger.sum(axis=1) / 12))


def join_collinear(segments: Array, size: tuple[int, int]) -> Lines:
    reach = int(np.hypot(*size))
    spans = segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(spans, axis=1)
    ends = np.concatenate([segments[:, 0], segments[:, 1]])
    free = np.ones(len(segments), bool)
    origins: list[Array] = []
    directions, covers = [], []
    for seed in np.flatnonzero(lengths >= MIN_SEED_PX):
        if not free[seed] or len(origins) == MAX_LINES:
            continue
        origin, direction = segments[seed].mean(axis=0), spans[seed] / lengths[seed]
        on_line = np.arange(len(segments)) == seed
        for _ in range(2):
            normal = np.array([direction[1], -direction[0]])
            first, last = np.abs(ends @ normal - origin @ normal).reshape(2, -1)
            near = np.maximum(first, last) < COLLINEAR_PX
            near &= np.abs(spans @ normal) < COLLINEAR_SINE * lengths
            if not (near & ~on_line).any():
                break
            on_line |= near
            # Each segment counts by its length.
            points = np.repeat(segments[on_line], (lengths[on_line] // 10).astype(int) + 1, axis=0)
            fitted = cv2.fitLine(points.reshape(-1, 2).astype(np.float32), cv2.DIST_L2, 0, 0, 0)
            direction, origin = fitted.reshape(2, 2).astype(float)
        free &= ~on_line
        origin = origin - reach * direction
        cover = np.zeros(2 * reach, bool)
        for start, end in np.sort((segments[on_line] - origin) @ direction).astype(int):
            cover[start : end + 1] = True
        origins.append(origin)
        directions.append(direction)
        covers.append(cover)
    covered = np.cumsum(np.reshape(covers, (-1, 2 * reach)), axis=1, dtype=np.float32)
    return Lines(np.reshape(origins, (-1, 2)), np.reshape(directions, (-1, 2)), covered)


def propose_quadrilaterals(lines: Lines, size: tuple[int, int]) -> list[Points]:
    """Those whose sides are best covered by edges that end at the corners."""
    if len(lines.origins) < 4:
        return []
    corners, merits = _sides(lines, size)
    is_side = merits > -np.inf
    a, b, d = np.nonzero(is_side)
    a, b, d = (index[(a < b) & (b < d)] for index in (a, b, d))
    row, c = np.nonzero(is_side[:, b, d].T & is_side[b, a] & is_side[d, a])
    a, b, d = a[row], b[row], d[row]
    merit = (merits[a, b, d] + merits[b, a, c] + merits[c, b, d] + merits[d, a, c]) / 4
    found = np.stack([corners[a, b], corners[b, c], corners[c, d], corners[d, a]], axis=1)
    chosen: list[Points] = []
    for n in np.argsort(-merit)[: min(MAX_CONSIDERED, np.count_nonzero(merit > MIN_MERIT))]:
        quad = found[n].astype(np.float32)
        if not cv2.isContourConvex(quad) or is_sliver(quad, size):
            continue
        own = area(quad)
        shares = [cv2.intersectConvexConvex(quad, q)[0] / max(own, area(q)) for q in chosen]
        is_new = max(shares, default=0) < SAME_OUTLINE_SHARE
        if is_new and sum(share > 0.3 for share in shares) < MAX_AT_ONE_PLACE:
            chosen.append(quad)
            if len(chosen) == MAX_PROPOSALS:
                break
    return [clockwise(quad.astype(float)) for quad in chosen]


def _sides(lines: Lines, size: tuple[int, int]) -> tuple[Array, Array]:
    """Where each two lines meet, and the merit of line i as a side from line j to line k."""
    origins, directions, covered = lines
    normals = directions[:, ::-1] * [1, -1]
    sines = directions @ normals.T
    meets = np.abs(sines) > MIN_CORNER_SINE
    along = ((origins * normals).sum(axis=1) - origins @ normals.T) / np.where(meets, sines, 1)
    corners = origins[:, None] + along[..., None] * directions[:, None]
    meets &= ((corners > -OVERSHOOT_PX) & (corners < np.add(size, OVERSHOOT_PX))).all(axis=2)

    def cover(shift: int) -> Array:
        stops = (along + shift).clip(0, covered.shape[1] - 1).astype(int)
        return np.take_along_axis(covered, stops, axis=1)

    at, before, after = cover(0), cover(-OVERSHOOT_PX), cover(OVERSHOOT_PX)
    lengths = (along[:, None, :] - along[:, :, None]).astype(np.float32)
    shares = (at[:, None, :] - at[:, :, None]) / np.maximum(lengths, 1)
    overshoot = ((at - before)[:, :, None] + (after - at)[:, None, :]) / (2 * OVERSHOOT_PX)
    sound = meets[:, :, None] & meets[:, None, :] & (lengths > MIN_SIDE_PX)
    merits = np.where(sound & (shares > MIN_SIDE_COVER), shares - 0.5 * overshoot, -np.inf)
    return corners, np.maximum(merits, merits.transpose(0, 2, 1))
