"""The four views of a rock photo on which dictionaries are learnt, cut into patches.

The paper that defines ALBPCSF was not available, so this is our reading of it: local binary
patterns across colour spaces, with each of R, G and B as the centre and HSV's V as the neighbours.
"""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.data.images import Rgb

Planes = NDArray[np.float32]  # [planes, rows, columns]

SIDE_PX = 256
PATCH_PX = 8
# How many planes each variant has.
VARIANTS = {"dct": 1, "gabor": 1, "d-albpcsf": 3, "g-albpcsf": 3}
_WAVELENGTHS_PX = (4, 8)
_ORIENTATIONS = 4
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def variant_patches(rgb: Rgb) -> dict[str, NDArray[np.float32]]:
    """For each variant, 1,024 patches as rows."""
    square = _zero_to_one(central_square(rgb))
    grey = np.asarray(cv2.cvtColor(square, cv2.COLOR_RGB2GRAY), np.float32)
    planes = {
        "dct": low_pass(grey)[None],
        "gabor": gabor_energy(grey)[None],
        "d-albpcsf": albpcsf(square, low_pass),
        "g-albpcsf": albpcsf(square, gabor_energy),
    }
    return {name: _patches(planes[name]) for name in VARIANTS}


def central_square(rgb: Rgb) -> Rgb:
    """The middle half of the photo, which leaves out the backdrop of a hand specimen."""
    height, width = rgb.shape[:2]
    side = min(height, width, max(SIDE_PX, min(height, width) // 2))
    top, left = (height - side) // 2, (width - side) // 2
    middle = rgb[top : top + side, left : left + side]
    return np.asarray(
        cv2.resize(middle, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA), np.uint8
    )


def low_pass(plane: Planes) -> Planes:
    """Keeps the lower half of the DCT's frequencies along each axis."""
    spectrum = cv2.dct(plane)
    spectrum[len(plane) // 2 :] = spectrum[:, plane.shape[1] // 2 :] = 0
    return np.asarray(cv2.idct(spectrum), np.float32)


def gabor_energy(plane: Planes) -> Planes:
    """The mean magnitude of the Gabor bank's responses."""
    # cv2.magnitude's last bit depends on where an array lies in memory, which would flip patterns.
    magnitudes = [
        np.sqrt(cv2.filter2D(plane, -1, even) ** 2 + cv2.filter2D(plane, -1, odd) ** 2)
        for even, odd in _gabor_bank()
    ]
    return np.asarray(np.mean(magnitudes, axis=0), np.float32)


def albpcsf(rgb: Planes, transform: Callable[[Planes], Planes]) -> Planes:
    """Three maps of 8-bit patterns, scaled from 0 to 1. `rgb` is [rows, columns, 3]."""
    channels = [*np.moveaxis(rgb, 2, 0), rgb.max(axis=2)]
    planes = np.stack([transform(np.ascontiguousarray(channel)) for channel in channels])
    planes -= planes.mean(axis=(1, 2), keepdims=True)
    planes /= np.maximum(planes.std(axis=(1, 2), keepdims=True), 1e-4)
    centres, value = planes[:3], np.pad(planes[3], 1, "edge")
    height, width = rgb.shape[:2]
    codes = np.zeros(centres.shape, np.uint8)
    for bit, (row, column) in enumerate(_NEIGHBOURS):
        brighter = value[row : row + height, column : column + width] >= centres
        codes += brighter.view(np.uint8) * np.uint8(1 << bit)
    return _zero_to_one(codes)


def _zero_to_one(levels: NDArray[np.uint8]) -> Planes:
    return np.asarray(levels / np.float32(255), np.float32)


@cache
def _gabor_bank() -> list[tuple[Planes, Planes]]:
    bank = []
    for wavelength in _WAVELENGTHS_PX:
        sigma = 0.56 * wavelength  # one octave of bandwidth
        reach = round(2.5 * sigma)
        rows, columns = np.ogrid[-reach : reach + 1, -reach : reach + 1]
        window = np.exp(-(rows**2 + columns**2) / (2 * sigma**2))
        window /= window.sum()
        for angle in np.pi * np.arange(_ORIENTATIONS) / _ORIENTATIONS:
            along = columns * np.cos(angle) + rows * np.sin(angle)
            wave = np.exp(2j * np.pi * along / wavelength)
            kernel = window * (wave - (window * wave).sum())  # blind to plain brightness
            bank.append((kernel.real.astype(np.float32), kernel.imag.astype(np.float32)))
    return bank


def _patches(planes: Planes) -> NDArray[np.float32]:
    count = SIDE_PX // PATCH_PX
    tiles = planes.reshape(len(planes), count, PATCH_PX, count, PATCH_PX)
    return tiles.transpose(1, 3, 0, 2, 4).reshape(count**2, -1)
