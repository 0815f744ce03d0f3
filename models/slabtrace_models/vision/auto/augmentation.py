"""Copies of a stone as another camera might see it: in other light, focus and scale."""

import zlib

import cv2
import numpy as np
from numpy.typing import NDArray

from slabtrace_models.vision.auto.views import View

# The share of the stone's width that a copy shows: one copy is closer, and one is further off.
SPANS = ((0.4, 0.8), (1.0, 1.7))
# Each of these is a range for a uniform draw. Gains are natural logarithms.
RESOLUTION = (0.5, 1.2)
BLUR_PX = (0.3, 2.0)
EXPOSURE = (-0.25, 0.15)
WARMTH = (-0.12, 0.2)
TINT = (-0.03, 0.03)
SHADOW_GAIN = (0.55, 0.85)
NOISE_LEVELS = (0.0, 3.0)
GLARE_RADIUS = (0.1, 0.25)
# The chance that a copy has a shadow, and likewise glare.
BLEMISH_CHANCE = 0.3
MAX_SIDE_PX = 1120
# A third copy lies under a work lamp, which is warm and casts a shadow.
LAMP_SPAN, LAMP_WARMTH = (0.8, 1.1), (0.05, 0.25)


def altered_copies(stone: View) -> list[View]:
    """The same copies for the same pixels."""
    random = np.random.default_rng(zlib.crc32(stone.rgb[::8, ::8].tobytes()))
    framed = [_reframed(stone, random.uniform(*span), random) for span in SPANS]
    copies = [View(_rephotographed(view.rgb, random), view.mask) for view in framed]
    near = _reframed(stone, random.uniform(*LAMP_SPAN), random)
    return [*copies, View(_rephotographed(near.rgb, random, under_lamp=True), near.mask)]


def _reframed(stone: View, span: float, random: np.random.Generator) -> View:
    """Past its edges the stone is mirrored, unless it is an object with a shape of its own."""
    if not stone.mask.all():
        span = min(max(span, SPANS[0][1]), 1.0)
    size = np.array(stone.mask.shape[::-1])
    zoom = min(random.uniform(*RESOLUTION), MAX_SIDE_PX / (span * size.max()))
    size = np.maximum(np.round(size * zoom), 16).astype(int)
    stone = stone.resized(*size)
    window = np.maximum(np.round(size * span * random.uniform(0.85, 1, 2)), 16).astype(int)
    x, y = np.round((window - size) * random.random(2))
    shift = np.array([[1, 0, x], [0, 1, y]])
    planes = (cv2.warpAffine(p, shift, tuple(window), borderMode=cv2.BORDER_REFLECT) for p in stone)
    return View(*planes).turned(int(random.integers(4)))


def _rephotographed(
    rgb: NDArray[np.uint8], random: np.random.Generator, *, under_lamp: bool = False
) -> NDArray[np.uint8]:
    height, width = rgb.shape[:2]
    y, x = np.ogrid[-0.5 : 0.5 : height * 1j, -0.5 : 0.5 : width * 1j]
    warmth, tint = random.uniform(*(LAMP_WARMTH if under_lamp else WARMTH)), random.uniform(*TINT)
    gains = np.exp(random.uniform(*EXPOSURE) + np.array([warmth, tint, -warmth]))
    image = rgb * gains.astype(np.float32)
    if under_lamp or random.random() < BLEMISH_CHANCE:
        angle = random.uniform(0, 2 * np.pi)
        shaded = x * np.cos(angle) + y * np.sin(angle) > random.uniform(-0.2, 0.3)
        image[shaded] *= random.uniform(*SHADOW_GAIN)
    if not under_lamp and random.random() < BLEMISH_CHANCE:
        across, down = random.uniform(-0.3, 0.3, 2)
        distance = np.hypot(x - across, y - down) / random.uniform(*GLARE_RADIUS)
        image += (255 - image) * np.minimum(1.2 * np.exp(-(distance**2)), 1)[..., None]
    image = cv2.GaussianBlur(image, (0, 0), random.uniform(*BLUR_PX))
    image += random.uniform(*NOISE_LEVELS) * random.standard_normal((height, width, 1), np.float32)
    return np.asarray(image.clip(0, 255).round(), np.uint8)
