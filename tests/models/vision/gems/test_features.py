import numpy as np
import pytest
from scipy.stats import entropy
from skimage.color import rgb2hsv, rgb2lab
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn.cluster import KMeans

from benchmarks.plain_gem_path import plain_features
from slabtrace_models.vision.gems.colour import histogram, kmeans_colour
from slabtrace_models.vision.gems.cooccurrence import cooccurrence, glcm_property, haralick_measures
from slabtrace_models.vision.gems.features import FEATURE_SETS, PARTS, gem_features
from slabtrace_models.vision.gems.lbp import lbp_codes
from slabtrace_models.vision.gems.segmented import SegmentedPhoto
from tests.support.paper_photos import gem, slab


@pytest.fixture
def stone():
    rgb, disc = gem((170, 110, 120), (250, 250, 250))
    return SegmentedPhoto(rgb, disc.astype(np.uint8))


def test_there_are_33_different_feature_sets_and_they_use_every_part():
    rgb = slab(shape=(40, 40))
    assert len({gem_features(rgb, name).tobytes() for name in FEATURE_SETS}) == 33
    assert {part for name in FEATURE_SETS for part in name.split("+")} == set(PARTS)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (30, 30)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_tiny_or_flat_photo_has_finite_features(shape, level):
    rgb = np.full((*shape, 3), level, np.uint8)
    assert np.isfinite(gem_features(rgb, "+".join(PARTS))).all()


@pytest.mark.parametrize("channel", ["grey", "saturation"])
def test_the_best_features_agree_with_the_plain_path(stone, channel):
    ours = gem_features(stone.rgb, channel=channel)
    np.testing.assert_allclose(ours, plain_features(stone.rgb, channel), atol=0.005)


@pytest.mark.parametrize("points", [8, 16, 24])
@pytest.mark.parametrize("radius", [1, 3])
def test_lbp_agrees_with_scikit_image(points, radius):
    grey = np.ascontiguousarray(slab()[..., 0])
    theirs = local_binary_pattern(grey, points, radius, "uniform")
    # They differ only where a neighbour ties with the centre to within rounding.
    assert (lbp_codes(grey, points, radius) == theirs).mean() > 0.999


def test_lbp_counts_every_equal_neighbour():
    for level in range(256):
        assert lbp_codes(np.full((7, 7), level, np.uint8), 24, 3)[3, 3] == 24


@pytest.mark.parametrize("bins", [4, 8])
@pytest.mark.parametrize(
    ("space", "convert"),
    [
        ("rgb", lambda rgb: rgb),
        ("hsv", lambda rgb: (rgb2hsv(rgb) * (256, 255, 255)).round().clip(0, 255)),
        ("lab", lambda rgb: (rgb2lab(rgb) * (2.55, 1, 1) + (0, 128, 128)).round()),
    ],
)
def test_histograms_agree_with_scikit_image_and_skip_the_backdrop(stone, space, convert, bins):
    pixels = convert(stone.rgb)[stone.mask > 0]
    theirs = np.histogramdd(pixels, bins, [(0, 256)] * 3)[0].ravel() / len(pixels)
    np.testing.assert_allclose(histogram(stone, space, bins), theirs, atol=0.003)


def test_the_kmeans_colour_is_scikit_learns_brighter_centre(stone):
    pixels = (stone.rgb * stone.mask[..., None]).reshape(-1, 3) / 255
    centres = KMeans(2, random_state=0).fit(pixels).cluster_centers_
    np.testing.assert_allclose(kmeans_colour(stone, "rgb"), max(centres, key=sum), atol=0.01)


def reference_matrix(stone, angle_deg):
    """With the backdrop as a level of its own, which is then cut off."""
    levels = np.where(stone.mask, stone.grey.astype(int), 256)
    counts = graycomatrix(levels, [1], [np.radians(angle_deg)], 257, symmetric=True)[:256, :256]
    return counts / counts.sum()


@pytest.mark.parametrize("angle_deg", [0, 45, 90, 135])
def test_cooccurrence_agrees_with_scikit_image(stone, angle_deg):
    theirs = reference_matrix(stone, angle_deg)[..., 0, 0]
    np.testing.assert_allclose(cooccurrence(stone, angle_deg), theirs)


def test_haralick_and_glcm_measures_agree_with_scikit_image(stone):
    matrix, ours = reference_matrix(stone, 0), haralick_measures(cooccurrence(stone))
    names = ["ASM", "contrast", "correlation", "variance", "homogeneity"]
    np.testing.assert_allclose(ours[:5], [graycoprops(matrix, name).item() for name in names])
    assert ours[8] * np.log(2) == pytest.approx(graycoprops(matrix, "entropy").item())
    assert glcm_property(stone, "contrast") == pytest.approx(ours[1])


def test_haralicks_other_measures_of_a_small_matrix():
    ours = haralick_measures(np.array([[0.4, 0.1], [0.1, 0.4]]))
    joint, sums, gaps = (entropy(p, base=2) for p in ([4, 1, 1, 4], [4, 2, 4], [8, 2]))
    expected = [1, 0.8, sums, joint, 0.16, gaps, joint - 2, np.sqrt(1 - np.exp(2 * joint - 4))]
    np.testing.assert_allclose(ours[5:], expected)
