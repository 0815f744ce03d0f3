import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace_models.vision.auto.outline import stone_outline
from slabtrace_models.vision.auto.views import cut_out_of_backdrop, views_of
from tests.support import stones


def coloured(grey):
    return np.dstack([grey] * 3)


def all_views(rgb):
    return [view for scale in views_of(cut_out_of_backdrop(rgb)) for view in scale]


def askew(grey, degrees, belt=40):
    turn = cv2.getRotationMatrix2D((grey.shape[1] / 2, grey.shape[0] / 2), degrees, 1)
    turn[:, 2] += 280 - grey.shape[1] / 2, 280 - grey.shape[0] / 2
    return coloured(cv2.warpAffine(grey, turn, (560, 560), borderValue=belt))


@pytest.mark.parametrize("degrees", [0, 17, 45, 100])
@pytest.mark.parametrize("belt", [40, 250])
def test_a_slab_askew_on_a_belt_is_cut_out_square(degrees, belt):
    stone = cut_out_of_backdrop(askew(stones.stone(1), degrees, belt))
    np.testing.assert_allclose(sorted(stone.mask.shape), (300, 420), rtol=0.06)
    assert np.mean(stone.rgb == belt) < 0.005


def test_a_round_stone_keeps_its_shape_and_is_masked():
    disc = cv2.circle(np.zeros((300, 420), np.uint8), (150, 140), 100, 1, -1)
    stone = cut_out_of_backdrop(coloured(np.where(disc, stones.stone(1), np.uint8(255))))
    assert np.count_nonzero(stone.mask) == pytest.approx(disc.sum(), rel=0.06)
    assert np.mean(stone.rgb[stone.mask > 0] == 255) < 0.05


def test_neither_veins_nor_a_lamps_glow_are_taken_for_the_stone():
    marble = np.full((300, 420), 225, np.uint8)
    cv2.polylines(marble, [np.array([[40, 30], [200, 250], [380, 60]])], False, 90, 9)
    rows, columns = np.mgrid[-150:150, -210:210]
    glow = 30 + 90 * np.exp(-(rows**2 + columns**2) / 100**2)
    for grey in (marble, glow.astype(np.uint8), stones.stone(1)):
        assert stone_outline(coloured(grey)) is None


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(16, 900), st.integers(16, 900), st.integers(1, 3))
def test_any_frame_gives_the_same_few_views_at_every_quarter_turn(height, width, quarters):
    rgb = coloured(stones.stone(2, (height, width)))
    views = all_views(rgb)
    assert sum(view.mask.size for view in views) < 3 * 224**2
    for view, turned in zip(views, all_views(np.rot90(rgb, quarters)), strict=True):
        assert not np.any(np.mod(view.mask.shape, 14))
        np.testing.assert_array_equal(view.rgb, turned.rgb)


def test_a_large_scan_keeps_its_grain():
    grain = np.tile(128 + 30 * stones.noise(np.random.default_rng(0), (500, 500), 1), (4, 8))
    contrasts = [
        view.rgb.std() for view in all_views(coloured(grain.clip(0, 255).astype(np.uint8)))
    ]
    assert contrasts[0] < 6 and max(contrasts) > 25
