"""Gathers proposals from straight edges, regions and the ground, and fits those worth it."""

import numpy as np

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation import lines
from slabtrace_models.segmentation.background import MIN_NOVELTY, Background
from slabtrace_models.segmentation.candidates import (
    FULL_SUPPORT,
    Candidate,
    fit_polygon,
    fit_region,
)
from slabtrace_models.segmentation.features import Features
from slabtrace_models.segmentation.polygons import Points
from slabtrace_models.segmentation.regions import propose_regions

LINE_REACH_PX = 3
SAME_OUTLINE_IOU = 0.9


def find_candidates(rgb: Rgb, features: Features, background: Background) -> list[Candidate]:
    size = features.shape[1], features.shape[0]
    straight_edges = lines.join_collinear(lines.line_segments(features), size)
    found: list[Candidate] = []

    def is_worth_fitting(rough: Points) -> bool:
        novelty = background.novelty(rough)
        if not len(novelty) or np.quantile(novelty, 0.3) < MIN_NOVELTY:
            return False
        cells = background.covered(rough)
        settled = (
            background.covered(c.outline) for c in found if c.evidence.support > FULL_SUPPORT
        )
        return all((cells & c).sum() < SAME_OUTLINE_IOU * (cells | c).sum() for c in settled)

    for corners in lines.propose_quadrilaterals(straight_edges, size):
        if is_worth_fitting(corners) and (fitted := fit_polygon(features, corners, LINE_REACH_PX)):
            found.append(fitted)
    for rough in (*propose_regions(rgb, features), *background.novel_regions()):
        if is_worth_fitting(rough) and (fitted := fit_region(features, rough)):
            found.append(fitted)
    return found
