"""From files to verdicts, with the real backbones."""

import cv2
import numpy as np
import pytest

from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.inference.identification import verdict_on
from slabtrace_models.training.fit import train
from slabtrace_models.vision.auto.blocks import FAST_BLOCKS
from slabtrace_models.vision.auto.features import fast_features
from slabtrace_models.vision.auto.views import cut_out_of_backdrop
from tests.support.stones import noise

# The grain's size in pixels, and the tint.
VARIETIES = {"fine": (1, (1, 1, 1)), "coarse": (3, (1, 1, 1)), "pink": (1, (0.85, 0.85, 1.1))}


def granite(variety, seed, shape=(120, 120)):
    blur, tint = VARIETIES[variety]
    rng = np.random.default_rng(seed)
    grey = rng.uniform(130, 150) + 25 * noise(rng, shape, blur)
    return (grey[..., None] * tint).clip(0, 255).astype(np.uint8)


def picture(bgr):
    return Picture(cv2.imencode(".png", bgr)[1].tobytes())


def verdict(model, bgr):
    return verdict_on(model, [(picture(bgr), *model.score_pictures([picture(bgr)]))])


@pytest.fixture(scope="module")
def model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLABTRACE_FEATURE_CACHE_MB", "0")
        yield train(
            [
                Example(picture(granite(name, seed)), name)
                for name in VARIETIES
                for seed in range(11)
            ]
        )


@pytest.mark.parametrize("variety", VARIETIES)
def test_a_new_slab_is_identified(model, variety):
    result = verdict(model, granite(variety, 99))
    assert (result.status, result.best) == ("identified", variety)


@pytest.mark.parametrize("degrees", [20, 135])
@pytest.mark.parametrize("variety", VARIETIES)
def test_neither_the_angle_nor_the_belt_changes_the_variety(model, variety, degrees):
    turn = cv2.getRotationMatrix2D((65, 65), degrees, 1)
    turn[:, 2] += 45
    slab = granite(variety, 98, (130, 130))
    frame = cv2.warpAffine(slab, turn, (220, 220), None, cv2.INTER_CUBIC, 0, (30, 50, 30))
    assert verdict(model, frame).best == variety


def test_what_is_no_known_stone_is_unknown(model):
    board = np.kron(np.indices((8, 8)).sum(axis=0) % 2, np.ones((15, 15)))
    assert verdict(model, (board[..., None] * (40, 220, 90)).astype(np.uint8)).status == "unknown"


@pytest.mark.parametrize("level", [3, 90, 255])
def test_a_black_empty_or_blown_out_frame_gets_no_variety(model, level):
    frame = np.random.default_rng(0).normal(level, 2, (120, 160, 3)).clip(0, 255)
    assert not verdict(model, frame.astype(np.uint8)).ranking


@pytest.mark.parametrize("shape", [(16, 16), (16, 700)])
def test_odd_shapes_give_finite_features_in_the_stated_blocks(shape):
    vector = fast_features(cut_out_of_backdrop(granite("fine", 0, shape)))
    assert vector.shape == (sum(block.size for block in FAST_BLOCKS.values()),)
    assert np.isfinite(vector).all()
