import numpy as np
import pytest

from slabtrace_models.vision.gems.transfer import LastLayer, centre_crop, random_views


def ramp(height, width):
    """Red tells the row and green the column."""
    rows, columns = np.mgrid[0 : 255 : height * 1j, 0 : 255 : width * 1j]
    return np.dstack([rows, columns, rows * 0]).round().astype(np.uint8)


def test_the_centre_crop_is_224_of_256():
    crop = centre_crop(ramp(256, 512))
    np.testing.assert_array_equal(crop, ramp(256, 512)[16:240, 144:368])


def test_views_are_repeatable_crops_in_all_four_flips():
    views = random_views(ramp(90, 120), 40)
    np.testing.assert_array_equal(views, random_views(ramp(90, 120), 40))
    spans = (views[:, -1, -1, :2].astype(int) - views[:, 0, 0, :2]) / 255
    assert len(np.unique(np.sign(spans), axis=0)) == 4
    areas = abs(spans.prod(axis=1))
    assert 0.07 < areas.min() < 0.3 and areas.max() > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (2, 900)])
def test_any_shape_of_photo_gives_views(shape):
    assert random_views(ramp(*shape)).shape[1:] == centre_crop(ramp(*shape)).shape == (224, 224, 3)


def test_the_last_layer_gives_a_rare_class_its_half_of_the_ground():
    labels = np.repeat(["common", "rare"], [400, 20])
    features = np.random.default_rng(0).normal(0, 1, (420, 1)) + 2 * (labels == "rare")[:, None]
    assert list(LastLayer().fit(features, labels).predict([[0.3], [1.7]])) == ["common", "rare"]


def test_the_last_layer_learns_the_same_from_faint_features():
    labels = np.arange(60) % 3
    features = np.random.default_rng(0).normal(0, 1, (60, 3)) + np.eye(3)[labels]
    usual, faint = (
        LastLayer().fit(rows, labels).decision_function(rows) for rows in (features, features / 100)
    )
    np.testing.assert_allclose(faint, usual, atol=1e-3)
