"""A slab's face as a mosaic of grains, at 1 mm a cell. Its photos and spectra all come from it.

A cell holds a row number of its block's palette, which has a spectrum for each mineral, tone and
depth of rust.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from slabtrace_edge.simulator.minerals import GOETHITE, Floats
from slabtrace_edge.simulator.randomness import Field, enlarged, seeded_rng, smooth_noise
from slabtrace_edge.simulator.varieties import Composition

Mosaic = NDArray[np.uint16]
Shape = tuple[int, int]

SLAB_MM = (768, 512)
_CLOUD_CELL_MM = 4
_TONES = np.exp(np.linspace(-0.45, 0.35, 16))
_RUSTS = np.linspace(0, 2.5, 12)
_DRIFT_RADIANS_A_SLAB = 0.12


def palette(recipe: Composition) -> Floats:
    minerals = [*(mineral for mineral, _ in recipe.grains), recipe.mica]
    bodies = np.array([mineral.reflectance() for mineral in minerals])
    rusts = np.exp(-recipe.rust * _RUSTS[:, None] * GOETHITE)
    spectra: Floats = bodies[:, None, None] * _TONES[:, None, None] * rusts
    return spectra.reshape(-1, len(GOETHITE))


def mosaic(recipe: Composition, block: object, position: int, shape: Shape) -> Mosaic:
    """The slab at `position` in a block shares its neighbours' clouds and veins, and no grain."""
    rng = seeded_rng("grains", block, position)
    darkness = _darkness(recipe, block, position, shape)
    grain, centres = _grains(rng, recipe, shape)
    count = len(centres[0])
    shares = np.array([share for _, share in recipe.grains])
    bounds = ndtri(np.cumsum(shares / shares.sum())[:-1])
    drawn = (rng.standard_normal(count) + darkness[centres]) / np.hypot(1, recipe.clouds)
    mineral = np.searchsorted(bounds, drawn).astype(np.uint16).take(grain)
    mineral[_flakes(rng, recipe, darkness)] = len(recipe.grains)

    own_tone, own_rust = rng.standard_normal((2, count), dtype=np.float32)
    cleavage = smooth_noise(rng, shape, 2.5)
    tone = 8.5 + 2.2 * own_tone.take(grain) + 1.6 * cleavage - 1.2 * darkness
    weathering = enlarged(_clouds(("rust", block), position, shape), shape)
    rust = 4.9 + 1.5 * own_rust.take(grain) + 1.2 * weathering - cleavage
    shade: Mosaic = mineral * len(_TONES) + _level(tone, _TONES)
    return shade * len(_RUSTS) + _level(rust, _RUSTS)


def _level(field: NDArray[np.floating], levels: Floats) -> Mosaic:
    return field.clip(0, len(levels) - 1).astype(np.uint16)


def _cloud_cells(shape: Shape) -> Shape:
    return shape[0] // _CLOUD_CELL_MM, shape[1] // _CLOUD_CELL_MM


def _clouds(
    name: object, position: int, shape: Shape, scales_mm: tuple[int, ...] = (160, 50, 18)
) -> Field:
    """A pattern that runs through the whole block, and changes a little from slab to slab."""
    rng = seeded_rng("clouds", name)
    front, back = (
        np.sum(
            [smooth_noise(rng, _cloud_cells(shape), mm / _CLOUD_CELL_MM) for mm in scales_mm],
            axis=0,
        )
        for _ in range(2)
    )
    turn = position * _DRIFT_RADIANS_A_SLAB
    blend = (np.cos(turn) * front + np.sin(turn) * back) / np.sqrt(len(scales_mm))
    return np.asarray(blend, np.float32)


def _darkness(recipe: Composition, block: object, position: int, shape: Shape) -> Field:
    """Where dark minerals gather: in clouds, and in wavy veins along the foliation."""
    darkness = recipe.clouds * _clouds(("dark", block), position, shape)
    if recipe.veins:
        rng = seeded_rng("veins", block)
        rows, columns = np.indices(_cloud_cells(shape))
        waves = (rows + rng.uniform(-0.4, 0.4) * columns) / rng.uniform(3.5, 5)
        waves += 1.1 * _clouds(("veins", block), position, shape, (260, 170, 60))
        darkness += recipe.veins * (np.exp(-((np.sin(waves) / 0.35) ** 2)) - 0.2) * 1.3
    return enlarged(darkness, shape)


def _grains(
    rng: np.random.Generator, recipe: Composition, face: Shape
) -> tuple[NDArray[np.int32], tuple[NDArray[np.intp], ...]]:
    """Each cell's grain, and each grain's centre: ragged Voronoi cells of mixed sizes."""
    height, width = face
    stretch = np.float32(np.sqrt(recipe.foliation))
    shape = (int(height * stretch), int(width / stretch))
    count = int(2 * height * width / recipe.grain_mm**2)
    seeds = rng.integers(0, shape[0] * shape[1], count)
    crowding = smooth_noise(rng, shape, 2 * recipe.grain_mm).ravel()[seeds]
    empty = np.ones(shape, np.uint8)
    empty.ravel()[seeds[crowding > rng.normal(0, 0.6, count)]] = 0
    _, labels = cv2.distanceTransformWithLabels(
        empty, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    rows, columns = np.nonzero(empty == 0)
    ragged = np.float32(0.5 + 0.09 * recipe.grain_mm)
    across = np.arange(width, dtype=np.float32) / stretch + ragged * smooth_noise(rng, face, 3)
    down = np.arange(height, dtype=np.float32)[:, None] * stretch
    down = down + ragged * smooth_noise(rng, face, 3)
    grain = cv2.remap(labels, across, down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    centres = ((rows / stretch).astype(np.intp), (columns * stretch).astype(np.intp))
    return np.asarray(grain - 1, np.int32), centres


def _flakes(rng: np.random.Generator, recipe: Composition, darkness: Field) -> NDArray[np.bool_]:
    shape = (darkness.shape[0], darkness.shape[1])
    size_mm = 1.2 + 0.22 * recipe.grain_mm
    cells = (int(shape[0] / size_mm), int(shape[1] / size_mm / recipe.foliation))
    flakes = enlarged(rng.standard_normal(cells, dtype=np.float32), shape)
    clusters = smooth_noise(rng, shape, 1.5 * recipe.grain_mm)
    return flakes + 0.5 * (clusters + darkness) > -float(ndtri(recipe.mica_share))
