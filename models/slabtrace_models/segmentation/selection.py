"""Chooses the pieces among overlapping candidates, and finds their cut-outs."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.background import Background, nearest
from slabtrace_models.segmentation.candidates import FittedOutline, fit_region
from slabtrace_models.segmentation.features import (
    COLOUR,
    LIGHTNESS,
    MATERIAL_UNITS,
    Features,
    differs_by_light,
)
from slabtrace_models.segmentation.gaps import MIN_GAP_CONTRAST
from slabtrace_models.segmentation.ground import is_board_gap, is_ground, is_striped
from slabtrace_models.segmentation.polygons import (
    MIN_SOLIDITY,
    Points,
    area,
    fill,
    is_oblong,
    is_sliver,
    resized,
    solidity,
)

Array = NDArray[Any]

# A candidate's score is the sum of its cues times these weights.
WEIGHTS = {
    "unsupported share": -8.0,
    "log novelty": 2.0,
    "log spread": -1.2,
    "log area share": 0.9,
    "straight": 2.0,
    "four sides": 0.8,
    "frame share": -3.0,
}
MIN_SCORE, MIN_CARRIED_SCORE = -0.5, 1.0
# Beside a piece, clutter is told apart by scoring this much less.
MAX_SCORE_GAP, MAX_OBLONG_SCORE_GAP = 4.0, 5.5
# A whole is preferred to its part even where it scores this much less.
WHOLE_BONUS = 2.5
# A part that is sawn all round is preferred to the whole likewise.
PART_BONUS = 2.0
# Shares of the whole's area, for one of a row and for one laid on it; and of its inner edges.
MIN_OWN_SHARE, MIN_LAID_SHARE, MIN_SAWN_SHARE = 0.03, 0.08, 0.6
# In MATERIAL_UNITS, apart from the depth, which is of the logarithm of lightness.
OTHER_MATERIAL, MIN_DARK_GAP_DEPTH = 15, 0.3
MIN_CUT_OFF_AREA_SHARE = 0.2
MIN_SHARE_OF_CURVE = 0.33
MAX_NOVELTY = 25
MIN_PIECE_NOVELTY = 2.2
MIN_AREA_SHARE, MIN_CURVE_AREA_SHARE = 0.006, 0.015
MAX_OVERLAP, MIN_CONTAINED = 0.15, 0.85
TOUCHING_SHARE, MAX_OFF_CENTRE_FRAME_SHARE = 0.005, 0.25
# What is longer than this and leaves the frame is a painted line, a board or a beam.
MAX_CUT_OFF_ASPECT = 3.5
MAX_LABEL_AREA_SHARE = 0.1
MIN_HOLE_AREA_SHARE = 0.01


class _Scored(NamedTuple):
    candidate: FittedOutline
    score: float
    mask: Array

    @property
    def area(self) -> float:
        return area(self.candidate.outline)


def choose(
    candidates: list[FittedOutline], features: Features, background: Background
) -> list[FittedOutline]:
    scores = ((c, score(c, features, background)) for c in candidates)
    ranked = [_Scored(c, s, _mask(c.outline, features)) for c, s in scores if s > MIN_SCORE]
    ranked = [one for one in ranked if not any(_is_own_piece(o, one) for o in ranked)]
    ranked.sort(key=lambda one: -one.score)
    chosen: list[_Scored] = []
    for one in ranked:
        if one.score < ranked[0].score - (
            MAX_OBLONG_SCORE_GAP if is_oblong(one.candidate.outline) else MAX_SCORE_GAP
        ):
            continue
        free = [
            other
            for other in ranked
            if all(max(_within(other, o), _within(o, other)) < MAX_OVERLAP for o in chosen)
        ]
        if any(other is one for other in free):
            while whole := next(
                (other for other in free if _is_part(one, other, background)), None
            ):
                one = whole
            chosen.append(one)
    return [one.candidate for one in chosen]


def score(candidate: FittedOutline, features: Features, background: Background) -> float:
    """How like a piece a candidate is: sharply bounded, of one material, and unlike the ground.

    The material is judged at the rim, since a cut-out or glare may take up the middle.
    """
    outline, evidence, straight = candidate
    share = area(outline) / features[..., 0].size
    distances = background.novelty(outline)
    novelty = float(np.quantile(distances, 0.2)) if len(distances) else 0
    if novelty < MIN_PIECE_NOVELTY or not _may_be_stone(candidate, share, features):
        return -np.inf
    cells = background.cells[background.rim(outline)]
    spread = np.quantile(np.linalg.norm(cells - np.median(cells, axis=0), axis=1), 0.8)
    cues = {
        "unsupported share": 1 - evidence.support,
        "log novelty": np.log(min(novelty, MAX_NOVELTY)),
        "log spread": np.log(max(spread, 2)),
        "log area share": np.log(share),
        "straight": straight,
        "four sides": straight and len(outline) == 4,
        "frame share": evidence.frame_share,
    }
    return float(sum(WEIGHTS[name] * value for name, value in cues.items()))


def _may_be_stone(candidate: FittedOutline, share: float, features: Features) -> bool:
    outline, evidence, straight = candidate
    if (
        share < (MIN_AREA_SHARE if straight else MIN_CURVE_AREA_SHARE)
        or is_sliver(outline, features.shape[:2])
        or solidity(outline) < MIN_SOLIDITY
        or is_board_gap(outline, features)
        or (share < MAX_LABEL_AREA_SHARE and _is_label(outline, features))
    ):
        return False
    shading = differs_by_light(evidence.inside, evidence.outside)[~evidence.on_frame].mean() > 0.7
    if evidence.frame_share < TOUCHING_SHARE:
        return straight or not shading
    # The frame also cuts off boards, belts, walls and painted lines.
    centre = features.shape[1] / 2, features.shape[0] / 2
    is_subject = share > MIN_CUT_OFF_AREA_SHARE and not shading
    is_subject &= cv2.pointPolygonTest(outline.astype(np.float32), centre, False) > 0
    narrow, long = sorted(cv2.minAreaRect(outline.astype(np.float32))[1])
    is_mostly_in = straight and evidence.frame_share <= MAX_OFF_CENTRE_FRAME_SHARE
    if not is_subject and not (is_mostly_in and long < MAX_CUT_OFF_ASPECT * narrow):
        return False
    inside = np.pad(fill((features.shape[1], features.shape[0]), outline), 1)
    _, reach, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_C, 3))
    half = max(1, int(0.9 * reach))
    part = features[y - half : y + half, x - half : x + half]
    return not is_ground(part) and not is_striped(part)


def find_holes(outline: Points, features: Features, background: Background) -> list[FittedOutline]:
    """Parts within a piece that look like the ground around it, and have an edge all round."""
    inside, core = background.covered(outline, -1), background.covered(outline, -2)
    rim, around = inside & ~core, ~background.covered(outline, 1)
    if not rim.any() or not (around := around if around.any() else ~inside).any():
        return []
    stone, ground = (background.cells[part][:: part.sum() // 300 + 1] for part in (rim, around))
    like_ground = np.zeros(core.shape, np.uint8)
    cells = background.cells[core]
    like_ground[core] = nearest(cells, stone) > 1.5 * nearest(cells, ground) + 1
    closed = cv2.morphologyEx(like_ground, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    holes = (fit_region(features, rough) for rough in background.outlines(closed))
    ring = outline.astype(np.float32)
    return [
        hole
        for hole in holes
        if hole
        and area(hole.outline) > MIN_HOLE_AREA_SHARE * area(outline)
        and like_ground[background.covered(hole.outline, -1)].mean() > 0.6
        and all(cv2.pointPolygonTest(ring, point, False) > 0 for point in hole.outline.tolist())
    ]


def _mask(outline: Points, features: Features) -> Array:
    return fill((160, 160), resized(outline, features.shape[1::-1], (160, 160))) > 0


def _within(one: _Scored, other: _Scored) -> float:
    return int(np.count_nonzero(one.mask & other.mask)) / max(1, int(np.count_nonzero(one.mask)))


def _lies_in(one: _Scored, whole: _Scored) -> bool:
    return one.area < MIN_CONTAINED * whole.area and _within(one, whole) > MIN_CONTAINED


def _is_carrier(whole: _Scored, one: _Scored) -> bool:
    """Whether `whole` runs out of the frame as a belt does, and `one` does not."""
    outer, inner = (each.candidate.evidence.frame_share for each in (whole, one))
    return outer - inner > MAX_OFF_CENTRE_FRAME_SHARE


def _is_own_piece(one: _Scored, whole: _Scored) -> bool:
    """Whether it is a piece within `whole`, which is then a pallet, a belt or a row of pieces."""
    outline, evidence, straight = one.candidate
    if not _lies_in(one, whole):
        return False
    share = one.area / whole.area
    if _is_carrier(whole, one) and share > MIN_LAID_SHARE and one.score > MIN_CARRIED_SCORE:
        return True
    if one.score < whole.score - PART_BONUS:
        return False
    is_curve = not whole.candidate.straight
    if is_curve and straight and share > MIN_SHARE_OF_CURVE and one.score > whole.score + 1:
        return True  # The curve has run round a piece and its rack.
    if is_curve and one.score < whole.score:
        return False
    ring = whole.candidate.outline.astype(np.float32)
    inner = np.array([cv2.pointPolygonTest(ring, p, True) > 5 for p in evidence.points.tolist()])
    if not inner.any() or share < MIN_OWN_SHARE:
        return False
    stone, gap, beyond = evidence.inside[inner], evidence.next_to[inner], evidence.outside[inner]
    by_light = differs_by_light(stone, beyond)
    distinct = ~by_light & (
        np.linalg.norm((stone - beyond) / MATERIAL_UNITS, axis=1) > OTHER_MATERIAL
    )
    if inner.mean() > 0.9:
        if is_curve:
            return False  # No pallet is curved, so this is a facet or a crystal.
        return bool(share > MIN_LAID_SHARE and (evidence.supported[inner] & distinct).mean() > 0.8)
    parted = _is_gap(stone, gap, beyond, whole.candidate.evidence.outside)
    sawn = evidence.supported[inner] & (distinct | parted)
    return is_oblong(outline) and bool(sawn.mean() > MIN_SAWN_SHARE)


def _is_gap(stone: Array, gap: Array, beyond: Array, ground: Array) -> Array:
    """Where the band next to the stone shows the ground, or the dark between two pieces."""
    stone_colour, gap_colour, ground_colour = (
        features[:, COLOUR] / MATERIAL_UNITS[COLOUR] for features in (stone, gap, ground)
    )
    contrast = np.linalg.norm(stone_colour - gap_colour, axis=1)
    shows_ground = (contrast > MIN_GAP_CONTRAST) & (nearest(gap_colour, ground_colour) < contrast)
    depth, rise = ((side - gap)[:, LIGHTNESS] for side in (stone, beyond))
    dark = (depth > MIN_DARK_GAP_DEPTH) & (rise > 0.5 * depth)
    shadow = differs_by_light(stone, beyond) & (abs(rise) < 0.3 * abs(depth))
    return np.asarray((shows_ground | dark) & ~shadow)


def _is_part(one: _Scored, whole: _Scored, background: Background) -> bool:
    """Whether it is a vein, a crystal or a shadow on a larger piece."""
    if whole.score < one.score - WHOLE_BONUS or not _lies_in(one, whole):
        return False
    if _is_carrier(whole, one) and one.score > whole.score:
        return False
    rest = background.covered(whole.candidate.outline, -1)
    rest &= ~background.covered(one.candidate.outline, 1)
    return not rest.any() or np.quantile(background.distances[rest], 0.6) > MIN_PIECE_NOVELTY


def _is_label(outline: Points, features: Features) -> bool:
    """Mostly one even, light tone, with some much darker print."""
    size = features.shape[1], features.shape[0]
    inner = cv2.erode(fill(size, outline), np.ones((7, 7), np.uint8)) > 0
    lightness = features[..., LIGHTNESS][inner]
    if not len(lightness):
        return False
    paper = np.quantile(lightness, 0.75)
    even, printed = np.mean(abs(lightness - paper) < 0.035), np.mean(lightness < paper - 0.6)
    return bool(paper > np.log(190) and even > 0.45 and printed > 0.02)
