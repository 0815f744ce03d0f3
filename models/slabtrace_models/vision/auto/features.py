"""The features of `fast` and `auto`: blocks pooled over the stone, and averaged over its views."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.backbones import dinov2, resnet, siglip
from slabtrace_models.vision.auto.blocks import COLOUR_KNOTS, FAST_BLOCKS, SIGLIP_DEPTHS
from slabtrace_models.vision.auto.views import View, square_views, views_of

Array = NDArray[Any]

# Of the whole stone, its pattern and its grain.
SCALE_SHARES = (0.35, 0.45, 0.2)
# Below 1, so that a texture's strongest directions do not drown the others.
COVARIANCE_POWER = 0.4


def full_features(stone: View) -> NDArray[np.float32]:
    by_view = [_siglip_blocks(view) for view in square_views(stone, siglip.SIDE_PX)]
    return np.concatenate([fast_features(stone), np.mean(by_view, axis=0)], dtype=np.float32)


def fast_features(stone: View) -> NDArray[np.float32]:
    by_scale = [_describe(views).mean(axis=0) for views in views_of(stone)]
    return np.asarray(np.dot(SCALE_SHARES, by_scale), np.float32)


def _siglip_blocks(view: View) -> Array:
    pooled, patches = siglip.encode(view.rgb)
    shares = _shares(view.mask, *[siglip.SIDE_PX // siglip.PATCH_PX] * 2)
    return np.concatenate([pooled, *(shares @ _standardised(patches[n]) for n in SIGLIP_DEPTHS)])


def _describe(views: list[View]) -> Array:
    batch = np.stack([view.rgb for view in views])
    tokens, maps = dinov2.layer_tokens(batch), resnet.block_maps("resnet18", batch, stages=3)
    rows = []
    for n, view in enumerate(views):
        blocks = {
            **_transformer_blocks([layer[n] for layer in tokens], view.mask),
            **_resnet_blocks([block[n] for block in maps], view.mask),
            "colour": _colours(view),
        }
        rows.append(np.concatenate([blocks[name] for name in FAST_BLOCKS]))
    return np.stack(rows)


def _transformer_blocks(tokens: list[Array], mask: Array) -> dict[str, Array]:
    shares = _shares(mask, *(side // dinov2.PATCH_PX for side in mask.shape))
    layers = {depth: _standardised(tokens[depth]) for depth in (3, 6, 8, 9)}
    patches = layers[8][1:]
    return {
        **{f"patches {depth}": shares @ layers[depth][1:] for depth in (3, 6, 9)},
        "spread 8": np.sqrt(shares @ (patches - shares @ patches) ** 2),
        "class 8": layers[8][0],
        "last patches": shares @ tokens[-1][1:],
        "last class": tokens[-1][0],
    }


def _resnet_blocks(maps: list[Array], mask: Array) -> dict[str, Array]:
    first, second, third = (
        (block.reshape(len(block), -1), _shares(mask, *block.shape[1:])) for block in maps[2::2]
    )
    return {
        "texture": _covariance(*first),
        "stage 2": np.sqrt(np.dot(*second)),
        "stage 3": np.sqrt(np.dot(*third)),
    }


def _shares(mask: Array, rows: int, columns: int) -> Array:
    """Each cell's weight in a mean over the stone; even, where a view has missed the stone."""
    cover = cv2.resize(mask, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    weights = cover.ravel() ** 2 + 1
    return np.asarray(weights / weights.sum())


def _standardised(tokens: Array) -> Array:
    return np.asarray((tokens - tokens.mean(1, keepdims=True)) / tokens.std(1, keepdims=True))


def _covariance(channels: Array, shares: Array) -> Array:
    """Which filters fire together: the upper triangle of a power of their covariance matrix."""
    deviations = (channels - (channels @ shares)[:, None]) * np.sqrt(shares)
    variances, axes = np.linalg.eigh((deviations @ deviations.T).astype(float))
    matrix = axes * np.maximum(variances, 0) ** COVARIANCE_POWER @ axes.T
    return np.asarray(matrix[np.triu_indices(len(matrix))])


def _colours(view: View) -> Array:
    """The root of a CIELAB histogram, finest near grey. Near knots share each pixel."""
    lab = cv2.cvtColor(view.rgb[::2, ::2].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    lightness, a, b = lab.reshape(-1, 3).T
    places = (lightness / 100, *(np.arcsinh(axis / 12) / 5.6 + 0.5 for axis in (a, b)))
    by_lightness, by_a, by_b = map(_between_knots, places, COLOUR_KNOTS)
    by_lightness *= _shares(view.mask, *lab.shape[:2])
    return np.asarray(np.sqrt((by_lightness[:, None] * by_a) @ by_b.T).ravel())


def _between_knots(places: Array, knots: int) -> Array:
    """[knots, places]: each place, from 0 to 1, split between the two knots around it."""
    steps = np.arange(knots, dtype=np.float32)[:, None] - places.clip(0, 1) * (knots - 1)
    return np.asarray(np.maximum(1 - abs(steps), 0))
