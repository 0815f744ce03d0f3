"""Chooses the pieces among overlapping candidates, and finds their cut-outs."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.segmentation.background import Background, nearest
from slabtrace_models.segmentation.candidates import Candidate, fit_region
from slabtrace_models.segmentation.features import (
    COLOUR,
    LIGHTNESS,
    MATERIAL_UNITS,
    Features,
    differs_by_light,
)
from slabtrace_models.segmentation.ground import is_ground, is_striped
from slabtrace_models.segmentation.polygons import (
    MIN_SOLIDITY,
    Points,
    area,
    fill,
    is_sliver,
    resized,
    side_lengths,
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
    "frame share": -5.0,
}
MIN_SCORE = -0.5
# Beside a piece, clutter is told apart by scoring this much less.
MAX_SCORE_GAP = 5.5
# A whole is preferred to its part even where it scores this much less.
WHOLE_BONUS = 2.5
# A part that is sawn all round is preferred to the whole likewise.
PART_BONUS = 2.0
MIN_OWN_SHARE, MIN_SAWN_SHARE = 0.08, 0.6
# In MATERIAL_UNITS, apart from the depth, which is of the logarithm of lightness.
MIN_GAP_CONTRAST, OTHER_MATERIAL, MIN_DARK_GAP_DEPTH = 3, 15, 0.3
MIN_CUT_OFF_AREA_SHARE = 0.2
MAX_NOVELTY = 25
MIN_PIECE_NOVELTY = 2.2
MIN_AREA_SHARE, MIN_CURVE_AREA_SHARE = 0.006, 0.015
MAX_OVERLAP, MIN_CONTAINED = 0.15, 0.85
MAX_OFF_CENTRE_FRAME_SHARE = 0.25
MAX_LABEL_AREA_SHARE = 0.1
MIN_HOLE_AREA_SHARE = 0.01


class _Scored(NamedTuple):
    candidate: Candidate
    score: float
    mask: Array

    @property
    def area(self) -> float:
        return area(self.candidate.outline)


def choose(
    candidates: list[Candidate], features: Features, background: Background
) -> list[Candidate]:
    scores = ((c, score(c, features, background)) for c in candidates)
    ranked = [_Scored(c, s, _mask(c.outline, features)) for c, s in scores if s > MIN_SCORE]
    ranked = [one for one in ranked if not any(_is_own_piece(o, one) for o in ranked)]
    ranked.sort(key=lambda one: -one.score)
    chosen: list[_Scored] = []
    for one in ranked:
        if one.score < ranked[0].score - MAX_SCORE_GAP:
            break
        while whole := next((other for other in ranked if _is_part(one, other, background)), None):
            one = whole
        if all(max(_within(one, o), _within(o, one)) < MAX_OVERLAP for o in chosen):
            chosen.append(one)
    return [one.candidate for one in chosen]


def score(candidate: Candidate, features: Features, background: Background) -> float:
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


def _may_be_stone(candidate: Candidate, share: float, features: Features) -> bool:
    outline, evidence, straight = candidate
    if (
        share < (MIN_AREA_SHARE if straight else MIN_CURVE_AREA_SHARE)
        or is_sliver(outline, features.shape[:2])
        or solidity(outline) < MIN_SOLIDITY
        or (share < MAX_LABEL_AREA_SHARE and _is_label(outline, features))
    ):
        return False
    shading = differs_by_light(evidence.inside, evidence.outside)[~evidence.on_frame].mean() > 0.7
    if evidence.frame_share <= MAX_OFF_CENTRE_FRAME_SHARE:
        return straight or not (
            shading or (evidence.frame_share > 0.05 and share < MIN_CUT_OFF_AREA_SHARE)
        )
    # The frame also cuts off boards, belts and walls, so such a piece must be the photo's subject.
    centre = features.shape[1] / 2, features.shape[0] / 2
    central = cv2.pointPolygonTest(outline.astype(np.float32), centre, False) > 0
    if shading or not central or share < MIN_CUT_OFF_AREA_SHARE:
        return False
    inside = np.pad(fill((features.shape[1], features.shape[0]), outline), 1)
    _, reach, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_C, 3))
    half = max(1, int(0.9 * reach))
    part = features[y - half : y + half, x - half : x + half]
    return not is_ground(part) and not is_striped(part)


def find_holes(outline: Points, features: Features, background: Background) -> list[Candidate]:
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


def _is_own_piece(one: _Scored, whole: _Scored) -> bool:
    """Whether it is sawn all round within `whole`, which is then a pallet or a row of pieces."""
    outline, evidence, straight = one.candidate
    if not straight or one.score < whole.score - PART_BONUS or not _lies_in(one, whole):
        return False
    if not whole.candidate.straight:
        return one.area > 0.5 * whole.area and one.score > whole.score + 1
    if not _is_oblong(outline) or one.area < MIN_OWN_SHARE * whole.area:
        return False
    ring = whole.candidate.outline.astype(np.float32)
    inner = np.array([cv2.pointPolygonTest(ring, p, True) > 5 for p in evidence.points.tolist()])
    stone, gap, beyond = evidence.inside[inner], evidence.next_to[inner], evidence.outside[inner]
    around = whole.candidate.evidence.outside[:, COLOUR] / MATERIAL_UNITS[COLOUR]
    stone_colour, gap_colour = (f[:, COLOUR] / MATERIAL_UNITS[COLOUR] for f in (stone, gap))
    contrast = np.linalg.norm(stone_colour - gap_colour, axis=1)
    shows_ground = (contrast > MIN_GAP_CONTRAST) & (nearest(gap_colour, around) < contrast)
    depth, rise = ((side - gap)[:, LIGHTNESS] for side in (stone, beyond))
    dark_gap = (depth > MIN_DARK_GAP_DEPTH) & (rise > 0.5 * depth)
    other_material = np.linalg.norm((stone - beyond) / MATERIAL_UNITS, axis=1) > OTHER_MATERIAL
    other_material &= ~differs_by_light(stone, beyond)
    shadow = differs_by_light(stone, beyond) & (abs(rise) < 0.3 * abs(depth))
    sawn = evidence.supported[inner] & ~shadow & (shows_ground | dark_gap | other_material)
    return bool(inner.any() and sawn.mean() > MIN_SAWN_SHARE)


def _is_oblong(outline: Points) -> bool:
    if len(outline) != 4:
        return False
    opposite = side_lengths(outline).reshape(2, 2)
    return bool((opposite.min(axis=0) > 0.75 * opposite.max(axis=0)).all())


def _is_part(one: _Scored, whole: _Scored, background: Background) -> bool:
    """Whether it is a vein, a crystal or a shadow on a larger piece."""
    if whole.score < one.score - WHOLE_BONUS or not _lies_in(one, whole):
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
