"""Region proposals: superpixels, merged by Ward's criterion into ever larger regions."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb
from slabtrace_models.segmentation.features import MATERIAL_UNITS, Features, reduced
from slabtrace_models.segmentation.polygons import (
    MIN_SOLIDITY,
    Points,
    area,
    clockwise,
    is_sliver,
    resized,
)

Array = NDArray[Any]

SIDE_PX = 320
SUPERPIXELS_ACROSS = 36
MIN_AREA_SHARE = 0.006
MAX_AREA_SHARE = 0.97
MIN_MERIT = 0.1
# How much of a region's boundary the frame may be, where it covers the middle and where not.
MAX_CENTRAL_FRAME_SHARE, MAX_FRAME_SHARE = 0.8, 0.2
SAME_REGION_IOU = 0.88
# The second hierarchy nearly ignores lightness, so it joins what a shadow or glare divides.
CHANNEL_WEIGHTS = np.array([[1, 1, 1, 1, 1], [0.15, 1, 1, 1, 1]])


class _Graph(NamedTuple):
    """`pairs` are neighbouring superpixels, and `lengths` their common boundaries in pixels."""

    labels: Array
    sizes: Array
    means: Array
    pairs: Array
    lengths: Array


def propose_regions(rgb: Rgb, features: Features, count: int) -> list[Points]:
    """Rough outlines in the features' pixels, of the `count` regions that stand out most."""
    graph = _superpixels(rgb, features)
    if not len(graph.pairs):
        return []
    means = _whitened(graph)
    found = [m for weights in CHANNEL_WEIGHTS for m in _merges(graph, means * weights)]
    if not found:
        return []
    members = np.array(found)
    sizes = members @ graph.sizes
    merits = _merits(graph, means, members)
    outlines: list[Points] = []
    open_ = merits > MIN_MERIT
    for n in np.argsort(-merits):
        if not open_[n] or (outline := _solid_outline(members[n][graph.labels])) is None:
            continue
        outlines.append(resized(outline, graph.labels.shape[::-1], features.shape[1::-1]))
        common = members[:, members[n]] @ graph.sizes[members[n]]
        open_ &= common < SAME_REGION_IOU * (sizes + sizes[n] - common)
        if len(outlines) == count:
            break
    return outlines


def _whitened(graph: _Graph) -> Array:
    """The superpixels' means, in units of the usual difference between neighbours."""
    steps = np.abs(graph.means[graph.pairs[0]] - graph.means[graph.pairs[1]])
    return np.asarray(graph.means / np.maximum(1.5 * np.median(steps, axis=0), MATERIAL_UNITS))


def _merits(graph: _Graph, means: Array, members: Array) -> Array:
    """The log ratio of the contrast across each region's boundary to that within it.

    Regions that are small, straggling or mostly bounded by the frame are marked down.
    """
    one, other = graph.pairs
    contrasts = np.log(np.linalg.norm(means[one] - means[other], axis=1).clip(1, 25))
    weighted = np.column_stack([graph.lengths * contrasts, graph.lengths]).astype(np.float32)
    first, second = members[:, one], members[:, other]
    across, boundary = ((first != second).astype(np.float32) @ weighted).T
    within, inner = ((first & second).astype(np.float32) @ weighted).T
    labels = graph.labels
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    on_frame = members @ np.bincount(rim, minlength=len(means))
    sizes = members @ graph.sizes
    straggle = np.log(np.maximum((boundary + on_frame) / (6 * np.sqrt(sizes)), 1))
    contrast = across / np.maximum(boundary, 1) - within / np.maximum(inner, 1)
    certainty = np.minimum(boundary / max(labels.shape), 1) ** 0.5
    central = members[:, labels[len(labels) // 2, labels.shape[1] // 2]]
    frame_share = on_frame / (on_frame + boundary)
    possible = frame_share < np.where(central, MAX_CENTRAL_FRAME_SHARE, MAX_FRAME_SHARE)
    return np.where(possible, contrast * certainty - 1.5 * straggle - 0.5 * frame_share, -np.inf)


def _superpixels(rgb: Rgb, features: Features) -> _Graph:
    small = cv2.GaussianBlur(reduced(rgb, SIDE_PX), (3, 3), 0)
    height, width = small.shape[:2]
    step = max(4, round(max(height, width) / SUPERPIXELS_ACROSS))
    # The watershed leaves its outermost pixels unlabelled, so it is given a border.
    markers = np.zeros((height + 2, width + 2), np.int32)
    rows, columns = (np.linspace(2, n - 1, max(2, n // step)).astype(int) for n in (height, width))
    count = len(rows) * len(columns)
    markers[np.ix_(rows, columns)] = np.arange(1, count + 1).reshape(len(rows), -1)
    cv2.watershed(cv2.copyMakeBorder(small, 1, 1, 1, 1, cv2.BORDER_REPLICATE), markers)
    basins = markers[1:-1, 1:-1].astype(np.float32)
    while (unlabelled := basins < 1).any():
        basins[unlabelled] = cv2.dilate(basins, np.ones((3, 3), np.uint8))[unlabelled]
    labels = basins.astype(np.intp) - 1
    flat = labels.ravel()
    sizes = np.maximum(np.bincount(flat, minlength=count), 1)
    planes = cv2.split(cv2.resize(features, (width, height)))
    means = np.column_stack([np.bincount(flat, p.ravel(), count) / sizes for p in planes])
    one = np.concatenate([labels[:, 1:].ravel(), labels[1:].ravel()])
    other = np.concatenate([labels[:, :-1].ravel(), labels[:-1].ravel()])
    one, other = one[one != other], other[one != other]
    codes = np.minimum(one, other) * count + np.maximum(one, other)
    codes, lengths = np.unique(codes, return_counts=True)
    return _Graph(labels, sizes, means, np.array(np.divmod(codes, count)), lengths)


def _merges(graph: _Graph, means: Array) -> Iterator[Array]:
    """The superpixels of each region of a piece's size that the merging passes through.

    Each round merges the cheaper of the pairs that are each other's best neighbour.
    """
    sizes, means = graph.sizes.astype(float), means.copy()
    region, (one, other) = np.arange(len(sizes)), graph.pairs
    least, most = np.array([MIN_AREA_SHARE, MAX_AREA_SHARE]) * graph.labels.size
    while len(one):
        distances = np.square(means[one] - means[other]).sum(axis=1)
        order = np.argsort(distances / (1 / sizes[one] + 1 / sizes[other]), kind="stable")
        one, other = one[order], other[order]
        ranks = np.arange(len(one) // 5 + 1)
        best = np.full(len(sizes), len(one))
        np.minimum.at(best, one[ranks], ranks)
        np.minimum.at(best, other[ranks], ranks)
        chosen = ranks[(best[one[ranks]] == ranks) & (best[other[ranks]] == ranks)]
        kept, joined = one[chosen], other[chosen]
        sizes[kept] += sizes[joined]
        means[kept] += (means[joined] - means[kept]) * (sizes[joined] / sizes[kept])[:, None]
        renamed = np.arange(len(sizes))
        renamed[joined] = kept
        region, one, other = renamed[region], renamed[one], renamed[other]
        one, other = one[one != other], other[one != other]
        yield from region == kept[(sizes[kept] >= least) & (sizes[kept] <= most), None]


def _solid_outline(mask: Array) -> Points | None:
    """Without the thin arms that a joint or a beam adds, and None unless roughly convex."""
    reach = int(np.clip(np.count_nonzero(mask) ** 0.5 / 16, 1, 5)) * 2 + 1
    square = np.ones((reach, reach), np.uint8)
    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    opened = cv2.morphologyEx(closed, cv2.MORPH_OPEN, square)
    contours, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    outline = max(contours, key=cv2.contourArea)
    least = max(MIN_SOLIDITY * area(cv2.convexHull(outline)), 0.7 * MIN_AREA_SHARE * mask.size)
    if not least <= area(outline) <= MAX_AREA_SHARE * mask.size or is_sliver(outline, mask.shape):
        return None
    return clockwise(outline[:, 0].astype(float))
