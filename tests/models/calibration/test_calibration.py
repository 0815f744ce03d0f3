from dataclasses import replace

import numpy as np
import pytest

from slabtrace_models.calibration.fit import HeldOutScores, calibrate
from slabtrace_models.calibration.temperature import fit_inverse_temperature, fit_pairs
from slabtrace_models.calibration.thresholds import STRICT, HeldOutEvidence, fit_thresholds
from slabtrace_models.data.arrays import log_softmax


def looks(lead, specimens=400, readings=1, shared=0.0, seed=0):
    """Four classes. The true log-likelihoods are `lead` times the scores."""
    rng = np.random.default_rng(seed)
    own = np.repeat(np.arange(specimens), readings)
    noise = np.sqrt(shared) * rng.normal(size=(specimens, 4))[own]
    noise += np.sqrt(1 - shared) * rng.normal(size=noise.shape)
    return HeldOutScores(lead * np.eye(4)[own % 4] + noise, rng.normal(size=len(own)), own % 4, own)


def trials(scale, looks):
    logits = scale.evidence(looks.scores, looks.novelty)[:, :-2] / 256
    return HeldOutEvidence(logits, np.zeros(len(logits)), looks.labels, looks.specimens)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_the_fitted_sharpness_is_the_true_one_in_any_unit(unit):
    known = looks(2, specimens=2000)
    assert fit_inverse_temperature(known.scores * unit, known.labels) * unit == pytest.approx(
        2, rel=0.1
    )


def test_a_lead_over_a_look_alike_counts_for_less():
    known = looks(0, specimens=800)
    means = np.array([[4, 3.7, 0, 0], [3.7, 4, 0, 0], [0, 0, 4, 0], [0, 0, 0, 4]])
    sharpness, logits = fit_pairs(known.scores + means[known.labels], known.labels, known.specimens)
    confidence = np.exp(log_softmax(logits)).max(axis=1)
    assert sharpness[0, 1] < sharpness[0, 2] / 3
    assert confidence[known.labels < 2].mean() < 0.7 < 0.95 < confidence[known.labels > 1].mean()


def test_on_new_stone_confidence_is_accuracy_and_names_are_right():
    scale, calibration, _ = calibrate(looks(2.2), None)
    new = trials(scale, looks(2.2, specimens=4000, seed=1))
    named = new.confidence >= calibration.bars[0].sure
    assert new.confidence.mean() == pytest.approx(new.right.mean(), abs=0.03)
    assert named.mean() > 0.3
    assert new.right[named].mean() > 0.95


def test_scores_that_say_little_name_nothing():
    _, calibration, held_out = calibrate(looks(0.5), None)
    assert calibration.bars[0].sure is None
    assert (held_out.identified, held_out.right) == (0, None)


def test_few_specimens_must_meet_the_strict_bar_however_many_their_readings():
    few, many = looks(2.6, specimens=20, readings=50), looks(2.6, specimens=800)
    assert calibrate(many, None)[1].bars[0].sure < STRICT <= calibrate(few, None)[1].bars[0].sure


@pytest.mark.parametrize(
    ("specimens", "withheld"), [(8, [0, 1]), (16, [0, 1]), (20, []), (400, [])]
)
def test_look_alikes_are_withheld_only_while_they_have_few_specimens(specimens, withheld):
    known = looks(0, specimens, readings=10)
    means = np.array([[9, 8, 0, 0], [8, 9, 0, 0], [0, 0, 9, 0], [0, 0, 0, 9]])
    _, calibration, held_out = calibrate(
        replace(known, scores=known.scores + means[known.labels]), None
    )
    assert calibration.bars[0].withheld == withheld
    assert held_out.identified > 0.3


def test_the_true_variety_is_hardly_ever_ruled_out():
    scale, calibration, _ = calibrate(looks(3), None)
    new = trials(scale, looks(3, specimens=4000, seed=1))
    out = new.probabilities < calibration.bars[0].ruled_out
    assert out[np.arange(4000), new.labels].mean() < 0.003
    assert out.mean() > 0.3


def test_the_correlation_follows_what_readings_of_a_stone_share():
    def correlation(shared):
        return calibrate(looks(1.2, readings=8, shared=shared), None)[1].correlation

    assert correlation(0.0) == 0.2
    assert 0.4 <= correlation(0.5) <= 0.8
    assert correlation(1.0) == 1


def test_the_familiar_bar_parts_known_stone_from_strangers():
    known = looks(6)
    own = HeldOutEvidence(6 * known.scores, known.novelty, known.labels, known.specimens)
    strangers = HeldOutEvidence(own.logits, own.strangeness + 4, own.labels, own.specimens)
    bars = fit_thresholds(1, own, strangers)
    assert 1.5 < bars.familiar < 2.5 < bars.unknown


@pytest.mark.parametrize(("confidence", "named"), [(0.99, True), (0.9, False)])
def test_among_many_specimens_a_lucky_run_of_right_answers_does_not_lower_the_bar(
    confidence, named
):
    """The 80 confident verdicts are all right, which at 0.9 is luck. The other 20 are guesses."""
    leads = np.r_[np.full(80, np.log(confidence / (1 - confidence))), np.tile([0.1, -0.1], 10)]
    logits = np.column_stack([leads, np.zeros(100)])
    known = HeldOutEvidence(logits, np.zeros(100), np.zeros(100, int), np.arange(100))
    assert known.named(fit_thresholds(1, known, None).sure, 1).any() == named
