"""Small drawn photos for the image papers' methods."""

import cv2
import numpy as np
from PIL import Image

COLOURS = {"Red granite": (170, 60, 50), "Green marble": (50, 140, 80), "Blue slate": (60, 80, 170)}


def slab(colour=(140, 120, 110), seed=0, shape=(96, 128), grain_px=1.0):
    """Grainy stone that fills the frame."""
    random = np.random.default_rng(seed)
    grain = cv2.GaussianBlur(random.standard_normal((*shape, 3)), (0, 0), grain_px)
    return (np.array(colour) + 22 * grain / grain.std()).clip(0, 255).astype(np.uint8)


def gem(colour, backdrop, seed=0):
    """A disc with a highlight on a backdrop that has a speck of dust; and where the disc is."""
    rows, columns = np.ogrid[:160, :200]
    disc = (rows - 80) ** 2 + (columns - 105) ** 2 < 55**2
    rgb = np.where(disc[..., None], slab(colour, seed, disc.shape), np.uint8(backdrop))
    rgb[70:90, 95:115] = backdrop
    rgb[130:137, 25:32] = colour
    return rgb, disc


def write_photos(folder, seeds):
    """A folder a variety, each of its own colour and grain."""
    for number, (variety, colour) in enumerate(COLOURS.items()):
        (folder / variety).mkdir(parents=True)
        for seed in seeds:
            rgb = slab(colour, 100 * number + seed, grain_px=0.6 * 2**number)
            Image.fromarray(rgb).save(folder / variety / f"{seed}.png")
    return folder
