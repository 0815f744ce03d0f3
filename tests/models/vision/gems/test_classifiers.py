import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from slabtrace_models.vision.gems.classifiers import CLASSIFIERS, GemClassifier, balanced
from slabtrace_models.vision.gems.forest import FlatForest
from slabtrace_models.vision.gems.svm import OneVersusRestSVM


def clusters(counts, seed=0, spread=0.05):
    codes = np.repeat(np.arange(len(counts)), counts)
    centres = np.random.default_rng(9).random((len(counts), 12))
    return centres[codes] + np.random.default_rng(seed).normal(0, spread, (len(codes), 12)), codes


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_each_classifier_learns_with_its_grid(algorithm, monkeypatch):
    monkeypatch.setattr("slabtrace_models.vision.gems.classifiers.FOLDS", 2)
    if algorithm == "forest":  # its whole grid takes seconds
        monkeypatch.setitem(CLASSIFIERS["forest"][1], "n_estimators", [5])
    names = np.array(["onyx", "ruby", "topaz"])
    features, codes = clusters([16, 12, 10])
    head = GemClassifier(algorithm, search=True).fit(features, names[codes])
    features, codes = clusters([10, 10, 10], seed=1)
    assert head.score(features, names[codes]) >= 0.9
    np.testing.assert_allclose(head.predict_proba(features).sum(axis=1), 1)


def test_the_search_takes_the_setting_with_the_least_cross_entropy():
    assert GemClassifier("logistic", True).fit(*clusters([10, 10, 10])).chosen_ == {"C": 10}
    noise = np.random.default_rng(0).random((60, 12))
    assert GemClassifier("logistic", True).fit(noise, np.arange(60) % 3).chosen_["C"] < 1


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
@pytest.mark.parametrize("counts", [[1, 1], [1, 3]])
def test_a_variety_of_one_photo_gives_sound_probabilities(algorithm, counts):
    features, codes = clusters(counts)
    shares = GemClassifier(algorithm, search=True).fit(features, codes).predict_proba(features)
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=4))
def test_smote_evens_the_classes_with_blends_of_their_own_photos(counts):
    features, codes = clusters(counts)
    blended, blended_codes = balanced(features, codes)
    assert set(np.bincount(blended_codes)) == {max(counts)}
    for code in range(len(counts)):
        own, blends = features[codes == code], blended[blended_codes == code]
        assert (blends >= own.min(axis=0)).all() and (blends <= own.max(axis=0)).all()


@pytest.mark.parametrize("depth", [2, None])
def test_the_flat_forest_answers_as_scikit_learns_does(depth):
    forest = RandomForestClassifier(10, max_depth=depth, random_state=0)
    forest.fit(*clusters([20] * 5, spread=0.5))
    features, _ = clusters([20] * 5, seed=1, spread=0.5)
    flat = FlatForest(forest.estimators_)
    np.testing.assert_allclose(flat.predict_proba(features), forest.predict_proba(features))


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_the_svm_has_the_margins_of_scikit_learns_one_versus_rest(kernel):
    features, codes = clusters([12] * 4, spread=0.3)
    theirs = OneVsRestClassifier(SVC(kernel=kernel, C=10, gamma=0.1)).fit(features, codes)
    ours = OneVersusRestSVM(kernel, 10, 0.1).fit(features, codes)
    np.testing.assert_allclose(
        ours.decision_function(features), theirs.decision_function(features), atol=0.01
    )
