"""The methods' use of pieces, copies and weights. Cheap features stand in for the networks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from msgspec import structs

from slabtrace_models.backbones.weights import WeightsMissing, check_weights
from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.inference import modelfile
from slabtrace_models.training import training_set
from slabtrace_models.training.fit import train
from slabtrace_models.vision.auto import features, methods
from slabtrace_models.vision.auto.augmentation import altered_copies
from slabtrace_models.vision.auto.blocks import FAST_BLOCKS
from slabtrace_models.vision.auto.glare import without_glare
from slabtrace_models.vision.auto.views import View
from tests.support.stones import noise

TINTS = {"grey": (1, 1, 1), "pink": (1.2, 0.8, 0.8), "green": (0.7, 1.1, 0.7)}
WIDTH = sum(block.size for block in FAST_BLOCKS.values())


def stone(variety, seed, side=96):
    grey = 120 + 25 * noise(np.random.default_rng(seed), (side, side), 1)
    return (grey[..., None] * TINTS[variety]).clip(0, 255).astype(np.uint8)


def picture(rgb):
    return Picture(cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


def examples():
    return [Example(picture(stone(name, seed)), name) for name in TINTS for seed in range(4)]


@pytest.fixture(autouse=True)
def cheap_networks(monkeypatch):
    def colour(rgb, *shape):
        return np.resize(np.log(rgb.mean(axis=(0, 1)) * (1, 2, 3)), shape).astype("f4")

    def describe(views):
        return np.stack([colour(view.rgb, WIDTH) for view in views])

    def encode(rgb):
        return colour(rgb, 768), [colour(rgb, 196, 768)] * 13

    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE_MB", "0")
    monkeypatch.delenv("SLABTRACE_IMAGE_METHOD")
    monkeypatch.setattr(features, "_describe", describe)
    monkeypatch.setattr(features.siglip, "encode", encode)


def test_the_default_trains_on_copies_of_a_limited_number_of_images(monkeypatch):
    monkeypatch.setattr(training_set, "MAX_ALTERED", 6)
    model = modelfile.loads(modelfile.dumps(train(examples())))
    assert (model.card.frames.method, model.card.frames.examples) == ("auto", 12)
    assert model.card.frames.held_out.tested == 12
    assert len(model.frames.ranker.head.estimator.landmarks_) == 12 + 6 * 3


def test_the_environment_can_make_fast_the_default(monkeypatch):
    monkeypatch.setenv("SLABTRACE_IMAGE_METHOD", "fast")
    assert train(examples()).card.frames.method == "fast"


def test_a_model_without_its_weights_is_not_ready_and_says_what_to_copy(monkeypatch, tmp_path):
    model = train(examples(), "fast")
    check_weights.cache_clear()
    monkeypatch.setenv("SLABTRACE_BACKBONES", str(tmp_path))
    with pytest.raises(WeightsMissing, match="copy it to FOLDER/facebook/dinov2-small/model"):
        model.check_ready()


def test_a_poor_photo_is_scored_with_its_advice_and_left_out_of_training():

    rgb = stone("pink", 9, 640).astype(float)
    spot = np.exp(-np.sum((np.indices((640, 640)) - 320) ** 2, axis=0) / 120**2)
    poor = Example(
        picture((rgb + (255 - rgb) * (1.5 * spot).clip(0, 1)[..., None]).astype("u1")),
        "pink",
        name="x.png",
    )
    model = train([*examples(), poor], "fast")
    (score,) = model.score_pictures([poor.sample])
    assert model.card.frames.examples == 12
    assert "x.png (glare" in model.card.advice[0]
    assert score.evidence
    assert score.advice.startswith("glare")


def test_auto_in_a_file_of_format_1_is_the_fast_method_on_whole_frames():
    model = train(examples(), "fast:whole-frame")
    frames = structs.replace(model.card.frames, method="auto")
    data = modelfile.dumps(replace(model, card=structs.replace(model.card, frames=frames)))
    loaded = modelfile.loads(b"slabtrace model 1\n" + data.removeprefix(modelfile.HEADER))
    new = [picture(stone("green", 50))]
    assert loaded.image_method is methods.WHOLE_FRAME
    assert loaded.score_pictures(new)[0].evidence == model.score_pictures(new)[0].evidence


@pytest.mark.parametrize("side", [16, 200])
def test_copies_differ_from_each_other_and_repeat_exactly(side):
    view = View(stone("grey", 1, side), np.full((side, side), 255, np.uint8))
    first, again = altered_copies(view), altered_copies(view)
    np.testing.assert_equal(first, again)
    assert len({copy.rgb.tobytes() for copy in first}) == 3
    assert all(copy.mask.all() and copy.rgb.shape[:2] == copy.mask.shape for copy in first)


def test_glare_is_covered_with_stone():
    clean = stone("pink", 1, 240)
    glared = cv2.circle(clean.copy(), (100, 130), 35, (255, 255, 255), -1)
    covered = without_glare(glared, np.full((240, 240), 255, np.uint8))
    assert abs(covered[115:145, 85:115].mean() - clean.mean()) < (255 - clean.mean()) / 10
    np.testing.assert_equal(covered[:60], clean[:60])
