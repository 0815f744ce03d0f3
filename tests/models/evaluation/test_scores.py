import pytest
from scipy.stats import binomtest

from slabtrace.verdicts import Rank, Verdict
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.evaluation import scores
from slabtrace_models.evaluation.scores import Trial


def trial(truth, ranking, status="uncertain", specimen=None, confidence=0.5):
    verdict = Verdict(status=status, ranking=[Rank(name, confidence) for name in ranking])
    return Trial(Example(Curve([400, 500], [0.1, 0.2]), truth, specimen), verdict)


def test_declined_and_unscored_inputs_count_in_accuracy():
    found = scores.score(
        [
            trial("A", "AB", "identified"),
            trial("A", "BA", "identified"),
            trial("A", "AB", "unknown"),
            trial("A", "BCDEFA"),
            trial("A", ""),
        ]
    )
    assert (found.accuracy, found.top5, found.unscored) == (0.4, 0.6, 1)
    assert (found.identified, found.identified_right, found.unknown) == (0.4, 0.5, 0.2)


@pytest.mark.parametrize("wrong", [0, 3, 10])
@pytest.mark.parametrize("readings", [1, 20])
def test_the_interval_is_wilsons_and_repeats_of_a_specimen_do_not_narrow_it(wrong, readings):
    trials = [trial("A", "B" if n < wrong else "A", specimen=str(n)) for n in range(10)] * readings
    expected = binomtest(wrong, 10).proportion_ci(method="wilson")
    assert scores.error_interval(trials) == pytest.approx(tuple(expected), abs=1e-4)


def test_a_pair_is_counted_in_both_directions():
    trials = [trial(*pair) for pair in ("AB", "BA", "BA", "CA", "CA", "AA")]
    assert scores.confused_pairs(trials) == [("B", "A", 2, 1), ("C", "A", 2, 0)]


def test_calibration_groups_by_confidence():
    trials = [trial("A", best, confidence=c) for best, c in [("A", 1), ("B", 0.9), ("B", 0.3)]]
    assert scores.calibration(trials) == [(0.3, 0, 1), (0.95, 0.5, 2)]
