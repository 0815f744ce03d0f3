"""The gemstone paper's steps in plain scikit-image: what our image methods are timed against.

`plain_verdict(path, forest)` is the whole path from a file to a variety. `plain_forest()` gives
it a forest of the right size where only the time matters.
"""

import numpy as np
from scipy.ndimage import binary_fill_holes
from skimage import color, feature, filters, io, morphology, util
from sklearn.ensemble import RandomForestClassifier


def plain_mask(rgb, channel="saturation"):
    if channel == "grey":
        plane, sigma, radius = color.rgb2gray(rgb), 2, 8
    else:
        plane, sigma, radius = color.rgb2hsv(rgb)[..., 1], 5, 9
    smooth = filters.gaussian(plane, sigma)
    mask = smooth > filters.threshold_otsu(smooth)
    corners = [smooth[:20, :20], smooth[:20, -20:], smooth[-20:, :20], smooth[-20:, -20:]]
    if np.mean(corners) > smooth.mean():
        mask = ~mask
    mask = morphology.closing(binary_fill_holes(mask), morphology.disk(radius), mode="ignore")
    mask = binary_fill_holes(morphology.remove_small_objects(mask, max_size=300))
    return binary_fill_holes(morphology.erosion(mask, np.ones((2, 2), bool), mode="ignore"))


def plain_features(rgb, channel="saturation"):
    """The RGB 8-bin histogram and the LBP of 8 points at radius 1."""
    mask = plain_mask(rgb, channel)
    colours = np.histogramdd(rgb[mask], bins=8, range=[(0, 256)] * 3)[0].ravel()
    grey = util.img_as_ubyte(color.rgb2gray(rgb * mask[..., None]))
    codes = feature.local_binary_pattern(grey, 8, 1, "uniform")
    patterns = np.histogram(codes, bins=10, range=(0, 10))[0]
    return np.concatenate([colours / max(colours.sum(), 1), patterns / codes.size])


def plain_forest(varieties=16):
    rows = np.random.default_rng(0).random((varieties * 10, 522))
    return RandomForestClassifier(100, random_state=0).fit(rows, np.arange(len(rows)) % varieties)


def plain_verdict(path, forest, channel="saturation"):
    """The paper segments 52 of its 68 classes by saturation, and the others by grey level."""
    return forest.predict([plain_features(io.imread(path), channel)])[0]
