import numpy as np
import pytest

from slabtrace_models.vision.auto.blocks import FAST_BLOCKS
from slabtrace_models.vision.auto.head import Discriminant
from slabtrace_models.vision.ranker import Head

WIDTH = sum(block.size for block in FAST_BLOCKS.values())


def images(counts, seed, noise=3.0):
    """Varieties that are the same for every seed, with each image's own noise."""
    labels = np.repeat(np.arange(len(counts)), counts)
    varieties = np.random.default_rng(0).normal(size=(len(counts), WIDTH))
    own = np.random.default_rng([1, seed]).normal(0, noise, (len(labels), WIDTH))
    return (varieties[labels] + own).astype(np.float32), labels


@pytest.mark.parametrize("counts", [[40, 2], [30, 30, 30, 2], [1, 1, 1]])
def test_a_variety_of_few_images_holds_its_own(counts):
    head = Discriminant().fit(*images(counts, 1))
    assert head.score(*images([10] * len(counts), 2)) > 0.95


def test_what_varies_within_a_variety_is_discounted():
    light = np.random.default_rng(2).normal(size=WIDTH)

    def lit(seed):
        features, labels = images([12] * 4, seed, noise=1)
        return features + np.random.default_rng(seed).normal(0, 3, (48, 1)) * light, labels

    assert Discriminant().fit(*lit(3)).score(*lit(4)) > 0.95


def test_a_stranger_is_more_novel_than_any_known_variety():
    head = Discriminant().fit(*images([5] * 4, 1))
    features, labels = images([8] * 5, 2)
    novelty = head.novelty(features)
    assert novelty[labels == 4].min() > novelty[labels < 4].max()


def test_few_landmarks_still_stand_for_every_variety():
    head = Discriminant(landmarks=24).fit(*images([60, 3, 3], 1, noise=1))
    assert len(head.landmarks_) == 24
    assert head.score(*images([10] * 3, 2, noise=1)) == 1


def test_copies_of_one_image_give_finite_scores():
    head = Discriminant().fit(np.ones((6, WIDTH), np.float32), np.arange(6) % 2)
    assert np.isfinite(head.decision_function(images([2], 1)[0])).all()


def test_a_stored_head_scores_exactly_as_before():
    head, (features, _) = Head(Discriminant().fit(*images([4] * 3, 1))), images([2] * 3, 2)
    np.testing.assert_array_equal(head.scores(features), Head.load(head.stored).scores(features))
    assert len(head.stored) < 12 * WIDTH * 4
