import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.plain_gem_path import plain_mask
from slabtrace_models.vision.gems.segmentation import stone_mask
from tests.support.paper_photos import gem, slab

WHITE, BLACK, GREY = (250, 250, 250), (8, 8, 8), (110, 110, 110)


def overlap(mask, other):
    return np.logical_and(mask, other).sum() / np.logical_or(mask, other).sum()


@pytest.mark.parametrize("channel", ["grey", "saturation"])
@pytest.mark.parametrize("backdrop", [WHITE, (20, 20, 20)])
def test_each_segmentation_agrees_with_scikit_image(channel, backdrop):
    rgb, _ = gem((200, 90, 40), backdrop)
    assert overlap(stone_mask(rgb, channel), plain_mask(rgb, channel)) > 0.995


def test_grey_segmentation_agrees_with_scikit_image_on_many_ragged_objects():
    rgb = slab(shape=(240, 240), grain_px=9)
    assert overlap(stone_mask(rgb, "grey"), plain_mask(rgb, "grey")) > 0.95


@pytest.mark.parametrize(
    ("colour", "backdrop"),
    [((200, 40, 60), WHITE), ((220, 220, 220), BLACK), ((230, 80, 60), GREY), ((90,) * 3, WHITE)],
    ids=["coloured", "colourless", "as bright as its backdrop", "grey"],
)
def test_the_stone_is_found_without_its_label_with_no_hole_and_no_dust(colour, backdrop):
    rgb, disc = gem(colour, backdrop)
    mask = stone_mask(rgb)
    assert overlap(mask, disc) > 0.88
    assert mask[80, 105] and not mask[133, 28]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(0.5, 12), st.tuples(*[st.integers(20, 235)] * 3))
def test_a_slab_that_fills_the_frame_is_kept_whole(seed, grain_px, colour):
    assert stone_mask(slab(colour, seed, (120, 160), grain_px)).all()


def test_a_dark_knot_in_a_pale_slab_is_not_taken_for_the_stone():
    rgb = slab((220, 220, 220), shape=(200, 200))
    rgb[85:115, 85:115] = 30
    assert stone_mask(rgb).all()
