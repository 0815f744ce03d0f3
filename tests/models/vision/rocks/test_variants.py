import numpy as np
import pytest

from slabtrace_models.vision.rocks.signature import error_signature
from slabtrace_models.vision.rocks.variants import albpcsf, gabor_energy, low_pass, variant_patches
from tests.support.paper_photos import slab


def stripes(period_px):
    return np.tile(np.cos(2 * np.pi * (np.arange(64) + 0.5) / period_px), (64, 1)).astype("f4")


def test_the_low_pass_keeps_broad_stripes_and_drops_fine_ones():
    np.testing.assert_allclose(low_pass(stripes(16) + stripes(8 / 3)), stripes(16), atol=1e-4)


def test_the_gabor_bank_answers_to_stripes_either_way_and_not_to_brightness():
    energy = gabor_energy(stripes(8))
    assert energy.mean() > 0.05
    np.testing.assert_allclose(gabor_energy(stripes(8).T.copy() + 3), energy.T, atol=1e-4)


def test_albpcsf_sets_each_colour_against_the_value_around_it():
    rgb = np.zeros((5, 5, 3), np.float32)
    rgb[2, 2, 0] = rgb[1, 1, 1] = 1
    red, green, _ = albpcsf(rgb, lambda plane: plane) * 255
    assert red[2, 2] == 0  # it outshines all its neighbours
    assert green[2, 2] == 1  # only the first neighbour outshines it


def test_a_photo_gives_1024_patches_of_each_variant_from_its_middle():
    rgb = slab(shape=(512, 600))
    framed = np.full_like(rgb, 255)
    framed[128:384, 172:428] = rgb[128:384, 172:428]
    patches, same = variant_patches(rgb), variant_patches(framed)
    assert [each.shape for each in patches.values()] == [(1024, 64)] * 2 + [(1024, 192)] * 2
    assert all(np.array_equal(patches[name], same[name]) for name in patches)


@pytest.mark.parametrize("shape", [(1, 1), (3, 400)])
def test_a_tiny_flat_photo_has_a_finite_signature(shape):
    assert np.isfinite(error_signature(np.full((*shape, 3), 90, np.uint8), 1, 0.003)).all()
