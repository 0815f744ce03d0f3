"""Gathers proposals from straight edges, regions and the ground, and fits those worth it."""

import numpy as np

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation import lines
from slabtrace_models.segmentation.background import MIN_NOVELTY, Background
from slabtrace_models.segmentation.candidates import (
    FULL_SUPPORT,
    MIN_SUPPORT,
    FittedOutline,
    fit_polygon,
    fit_region,
)
from slabtrace_models.segmentation.features import Features
from slabtrace_models.segmentation.gaps import divide
from slabtrace_models.segmentation.polygons import Points, area, is_oblong
from slabtrace_models.segmentation.regions import propose_regions

LINE_REACH_PX = 3
REGIONS, REGIONS_AMONG_PIECES = 16, 32
ROWS_DIVIDED = 4
# The gaps that divide a row are evidence too, and a narrow one makes a weak edge.
MIN_DIVIDED_SUPPORT = 0.5
SAME_OUTLINE_IOU = 0.9


def find_candidates(rgb: Rgb, features: Features, background: Background) -> list[FittedOutline]:
    size = features.shape[1], features.shape[0]
    straight_edges = lines.join_collinear(lines.line_segments(features), size)
    found: list[FittedOutline] = []

    def is_worth_fitting(rough: Points) -> bool:
        novelty = background.novelty(rough)
        if not len(novelty) or np.quantile(novelty, 0.3) < MIN_NOVELTY:
            return False
        cells = background.covered(rough)
        settled = (
            background.covered(c.outline) for c in found if c.evidence.support > FULL_SUPPORT
        )
        return all((cells & c).sum() < SAME_OUTLINE_IOU * (cells | c).sum() for c in settled)

    def fit_quadrilaterals(proposals: list[Points], min_support: float) -> None:
        for corners in filter(is_worth_fitting, proposals):
            if fitted := fit_polygon(features, corners, LINE_REACH_PX, min_support):
                found.append(fitted)

    fit_quadrilaterals(lines.propose_quadrilaterals(straight_edges, size), MIN_SUPPORT)
    # Where there is one sawn piece there may be many, and its parts would crowd out a faint one.
    count = REGIONS_AMONG_PIECES if found else REGIONS
    for rough in (
        *propose_regions(rgb, features, count),
        *background.novel_regions(),
        *background.central_regions(),
    ):
        if is_worth_fitting(rough) and (fitted := fit_region(features, rough)):
            found.append(fitted)
    rows = [c for c in found if is_oblong(c.outline) and c.evidence.frame_share == 0]
    for row in sorted(rows, key=lambda c: -area(c.outline))[:ROWS_DIVIDED]:
        fit_quadrilaterals(divide(features, row.outline), MIN_DIVIDED_SUPPORT)
    return found
