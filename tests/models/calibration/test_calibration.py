from dataclasses import replace

import numpy as np
import pytest

from slabtrace_models.calibration.fit import HeldOutScores, calibrate
from slabtrace_models.calibration.temperature import fit_inverse_temperature, fit_pairs
from slabtrace_models.calibration.thresholds import PROMISE, HeldOutEvidence, fit_thresholds
from slabtrace_models.data.arrays import log_softmax


def held_out_scores(lead, specimens=400, readings=1, shared=0.0, seed=0):
    """Four classes. The true log-likelihoods are `lead` times the scores."""
    rng = np.random.default_rng(seed)
    own = np.repeat(np.arange(specimens), readings)
    noise = np.sqrt(shared) * rng.normal(size=(specimens, 4))[own]
    noise += np.sqrt(1 - shared) * rng.normal(size=noise.shape)
    return HeldOutScores(lead * np.eye(4)[own % 4] + noise, rng.normal(size=len(own)), own % 4, own)


def calibrated(scale, new):
    logits = scale.evidence(new.scores, new.novelty)[:, :-2] / 256
    return HeldOutEvidence(logits, np.zeros(len(logits)), new.labels, new.specimens)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_the_fitted_inverse_temperature_is_the_true_one_in_any_unit(unit):
    known = held_out_scores(2, specimens=2000)
    assert fit_inverse_temperature(known.scores * unit, known.labels) * unit == pytest.approx(
        2, rel=0.1
    )


def test_a_lead_over_a_look_alike_counts_for_less():
    known = held_out_scores(0, specimens=800)
    means = np.array([[4, 3.7, 0, 0], [3.7, 4, 0, 0], [0, 0, 4, 0], [0, 0, 0, 4]])
    inverse_temperature, logits = fit_pairs(
        known.scores + means[known.labels], known.labels, known.specimens
    )
    confidence = np.exp(log_softmax(logits)).max(axis=1)
    assert inverse_temperature[0, 1] < inverse_temperature[0, 2] / 3
    assert confidence[known.labels < 2].mean() < 0.7 < 0.95 < confidence[known.labels > 1].mean()


def test_on_new_stone_confidence_is_accuracy_and_names_are_right():
    scale, calibration, _ = calibrate(held_out_scores(2.2), None)
    new = calibrated(scale, held_out_scores(2.2, specimens=4000, seed=1))
    named = new.confidence >= calibration.thresholds[0].sure
    assert new.confidence.mean() == pytest.approx(new.right.mean(), abs=0.03)
    assert named.mean() > 0.3
    assert new.right[named].mean() > 0.95


def test_scores_that_say_little_name_nothing():
    _, calibration, held_out = calibrate(held_out_scores(0.5), None)
    assert calibration.thresholds[0].sure is None
    assert (held_out.identified, held_out.right) == (0, None)


def test_few_specimens_must_reach_the_promise_however_many_their_readings():
    few, many = held_out_scores(3, specimens=20, readings=50), held_out_scores(3, specimens=800)
    sure = [calibrate(known, None)[1].thresholds[0].sure for known in (many, few)]
    assert sure[0] < PROMISE <= sure[1]


def test_a_look_alike_keeps_a_share_that_shrinks_with_more_specimens():
    def floors(specimens):
        known = held_out_scores(0, specimens, readings=10)
        means = np.array([[9, 8, 0, 0], [8, 9, 0, 0], [0, 0, 9, 0], [0, 0, 0, 9]])
        known = replace(known, scores=known.scores + means[known.labels])
        return calibrate(known, None)[1].thresholds[0].floors

    few, many = floors(8), floors(400)
    assert {best: list(others) for best, others in few.items()} == {0: [1], 1: [0]}
    assert np.exp(many[0][1]) < 0.01 < 0.1 < np.exp(few[0][1])


@pytest.mark.parametrize("lead", [1, 1.5, 2])
def test_the_shortlist_holds_the_truth_95_times_in_100(lead):
    scale, calibration, _ = calibrate(held_out_scores(lead, specimens=1000), None)
    new = calibrated(scale, held_out_scores(lead, specimens=4000, seed=1))
    assert 0.935 < (new.truth >= calibration.thresholds[0].shortlist).mean() < 0.985


def test_the_true_variety_is_hardly_ever_ruled_out():
    scale, calibration, _ = calibrate(held_out_scores(3), None)
    new = calibrated(scale, held_out_scores(3, specimens=4000, seed=1))
    out = new.probabilities < calibration.thresholds[0].ruled_out
    assert out[np.arange(4000), new.labels].mean() < 0.003
    assert out.mean() > 0.2


def test_the_correlation_follows_what_readings_of_a_stone_share():
    def correlation(shared):
        return calibrate(held_out_scores(1.2, readings=8, shared=shared), None)[1].correlation

    assert correlation(0.0) == 0.2
    assert 0.4 <= correlation(0.5) <= 0.8
    assert correlation(1.0) == 1


def test_the_familiar_threshold_parts_known_stone_from_strangers():
    known = held_out_scores(6)
    own = HeldOutEvidence(6 * known.scores, known.novelty, known.labels, known.specimens)
    strangers = HeldOutEvidence(own.logits, own.novelty + 4, own.labels, own.specimens)
    thresholds = fit_thresholds(1, own, strangers)
    assert 1.5 < thresholds.familiar < 3 < thresholds.unknown


def test_held_out_errors_refute_a_high_probability():
    labels = np.arange(1000) % 2
    logits = 6.0 * np.eye(2)[labels ^ (np.arange(1000) < 100)]
    known = HeldOutEvidence(logits, np.zeros(1000), labels, np.arange(1000))
    assert fit_thresholds(1, known, None).sure is None
