"""Fits a polygon or a curve to a proposal, and keeps it if the photo shows an edge all round."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slabtrace_models.segmentation import edges
from slabtrace_models.segmentation.edges import EdgeEvidence
from slabtrace_models.segmentation.features import Features
from slabtrace_models.segmentation.polygons import (
    Points,
    area,
    corners_of,
    enclosing_quadrilateral,
    sides,
    signed_area,
    simplified,
)

MAX_SIDES = 8
MIN_QUADRILATERAL_FILL = 0.72
# Shares of an outline along which an edge is seen. Each side needs half as much.
MIN_SUPPORT, FULL_SUPPORT = 0.7, 0.93
MIN_CURVE_SUPPORT = 0.85
# A curve can follow any grain, so it must do this much better than a polygon.
CURVE_HANDICAP = 0.12


class FittedOutline(NamedTuple):
    """`straight` says that the outline's points are the corners of sawn sides."""

    outline: Points
    evidence: EdgeEvidence
    straight: bool

    @property
    def merit(self) -> float:
        return self.evidence.support - (0.015 * len(self.outline) if self.straight else 0.18)


def fit_region(features: Features, rough: Points) -> FittedOutline | None:
    reach = int(np.clip(area(rough) ** 0.5 / 14, 6, 16))
    best = None
    for corners in _polygons_for(rough):
        fitted = fit_polygon(features, corners, reach)
        if fitted and (best is None or fitted.merit > best.merit):
            best = fitted
        if best and best.evidence.support >= FULL_SUPPORT:
            return best
    curve = edges.fit_curve(features, rough, reach)
    fitted = FittedOutline(curve, edges.curve_evidence(features, curve), straight=False)
    if fitted.evidence.support >= MIN_CURVE_SUPPORT and (best is None or fitted.merit > best.merit):
        return fitted
    return best


def fit_polygon(
    features: Features, corners: Points, reach: int, min_support: float = MIN_SUPPORT
) -> FittedOutline | None:
    lines = []
    for start, end in sides(corners):
        line, support = edges.fit_side(features, start, end, reach)
        if support < min_support / 2:
            return None
        lines.append(line)
    outline = corners_of(np.array(lines))
    if outline is None or not 0.6 < signed_area(outline) / area(corners) < 1.6:
        return None
    by_side = [edges.side_evidence(features, *side) for side in sides(outline)]
    evidence = edges.joined(by_side)
    weakest = min((side.support for side in by_side if side.frame_share < 0.7), default=0)
    if weakest < min_support / 2 or evidence.support < min_support:
        return None
    return FittedOutline(outline, evidence, straight=True)


def _polygons_for(rough: Points) -> Iterator[Points]:
    """The enclosing quadrilateral, then the polygons of the outline's longer sides."""
    quadrilateral = enclosing_quadrilateral(rough)
    if quadrilateral is not None and area(rough) > MIN_QUADRILATERAL_FILL * area(quadrilateral):
        yield quadrilateral
    size = area(rough) ** 0.5
    tried = set()
    for tolerance in (0.1, 0.05):
        lines = sides(simplified(rough, max(4, tolerance * size)))
        lines = lines[np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1) > 2 * tolerance * size]
        if 3 <= len(lines) <= MAX_SIDES and len(lines) not in tried:
            tried.add(len(lines))
            if (corners := corners_of(lines)) is not None and signed_area(corners) > 0:
                yield corners
