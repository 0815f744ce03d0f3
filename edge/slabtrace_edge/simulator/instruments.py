"""The simulated spectrophotometer and cameras. `shot` tells one look at a stone from another."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM, Floats, band
from slabtrace_edge.simulator.randomness import Field, seeded_rng, smooth_noise
from slabtrace_edge.simulator.stone import PIT_MM, Stone
from slabtrace_edge.simulator.surface import FINISHES, finished

SPECULAR = "SCI"
_GLOSS = 0.04
_APERTURE = np.hypot(*np.mgrid[-3.5:4, -3.5:4]) <= 4
_SENSOR = np.array([band(455, 28), band(540, 32), band(610, 30)])  # OpenCV's order: blue first
_SENSOR /= _SENSOR.sum(axis=1, keepdims=True)
_PIECE_VIEW_MM = 176
_NOISE_PX = 1024
_SERVICE_DAYS = 90


class SimulatedPhoto(NamedTuple):
    jpeg: bytes
    mm_per_pixel: float


def spectrum(stone: Stone, shot: object = 0, *, wet: bool = False) -> Floats:
    """The reflectance at WAVELENGTHS_NM of a spot 8 mm across, somewhere on the stone."""
    rng = seeded_rng("spectrum", stone, shot)
    face, side = stone.face, len(_APERTURE)
    top, left = rng.integers(np.subtract(face.shape, side))
    cells = stone.block.palette[face[top : top + side, left : left + side][_APERTURE]]
    body = finished(cells, stone.finish, wet).mean(axis=0)
    gain = 1 + rng.normal(0, 0.005) + rng.normal(0, 0.002) * (WAVELENGTHS_NM - 550) / 150
    measured: Floats = (body + _GLOSS) * gain + rng.normal(0, 0.0005, len(body))
    return measured.round(4)


def instrument_error(name: str, day: int) -> Floats:
    """The factor by which one spectrophotometer is off: its own error, and a drift.

    The drift grows until the instrument's next service. Two instruments differ by up to about ΔE 1.
    """
    own = seeded_rng("instrument", name).uniform(-1, 1, 2)
    drift = seeded_rng("drift", name, day // _SERVICE_DAYS).uniform(-0.5, 0.5, 2)
    gain, tilt = 0.012 * (own + drift * (day % _SERVICE_DAYS) / _SERVICE_DAYS)
    error: Floats = 1 + gain + tilt * (WAVELENGTHS_NM - 550) / 150
    return error


def photo(stone: Stone, shot: object = 0, *, wet: bool = False) -> SimulatedPhoto:
    """A whole slab as its scanner sees it, or the middle of a piece, turned and enlarged."""
    rng = seeded_rng("photo", stone, shot)
    image = _colours(stone, rng, wet).take(stone.face, axis=0)
    # Half of the relief's variance is the pits' own shade; half turns with the lamp, so is new.
    relief = FINISHES[stone.finish].relief / np.sqrt(2)
    if relief:
        image = np.asarray((image * (1 + relief * stone.pits)[..., None]).clip(0, 255), np.uint8)
    mm_per_pixel = 1.0
    if not stone.is_slab:
        image, mm_per_pixel = _turned(image, rng)
    blurred = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.55, 0.85))
    shape = (image.shape[0], image.shape[1])
    light = 1 + 0.012 * smooth_noise(rng, shape, max(shape))
    if relief:
        light += relief * smooth_noise(rng, shape, PIT_MM / mm_per_pixel)
    top, left = rng.integers(np.maximum(_NOISE_PX - np.array(shape), 1))
    rows, columns = range(top, top + shape[0]), range(left, left + shape[1])
    noise = _noise().take(rows, axis=0, mode="wrap").take(columns, axis=1, mode="wrap")
    lit = blurred * cv2.merge([light] * 3) + noise
    if wet:
        lit += _glare(rng, shape)[..., None]
    _, jpeg = cv2.imencode(".jpg", cv2.convertScaleAbs(lit), [cv2.IMWRITE_JPEG_QUALITY, 88])
    return SimulatedPhoto(jpeg.tobytes(), mm_per_pixel)


def _colours(stone: Stone, rng: np.random.Generator, wet: bool) -> NDArray[np.uint8]:
    """The palette in 8 bits, under this shot's exposure and white balance."""
    linear = finished(stone.block.palette, stone.finish, wet) @ _SENSOR.T
    linear *= 1.15 * np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.015, 3))
    return np.asarray(255 * linear.clip(0, 1) ** (1 / 2.2) + 0.5, np.uint8)


def _turned(image: NDArray[np.uint8], rng: np.random.Generator) -> tuple[NDArray[np.uint8], float]:
    side_px = int(rng.integers(208, 241))
    mm_per_pixel = _PIECE_VIEW_MM / side_px
    centre = (np.array(image.shape[1::-1]) - 1) / 2
    turn = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), 1 / mm_per_pixel)
    turn[:, 2] += (side_px - 1) / 2 - centre
    turned = cv2.warpAffine(image, turn, (side_px, side_px), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(turned, np.uint8), round(mm_per_pixel, 4)


def _glare(rng: np.random.Generator, shape: tuple[int, int]) -> Field:
    """A lamp's reflection in the film of water."""
    down, across = (
        np.exp(-(((np.linspace(0, 1, side) - rng.random()) / 0.12) ** 2)) for side in shape
    )
    return np.asarray(rng.uniform(40, 130) * np.outer(down, across), np.float32)


@cache
def _noise() -> Field:
    """Each photo takes a window of this, since fresh noise would cost more than all the rest."""
    return 2 * seeded_rng("sensor").standard_normal((_NOISE_PX, _NOISE_PX, 3), dtype=np.float32)
