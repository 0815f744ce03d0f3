from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from slabtrace.verdicts import Score
from slabtrace_models.calibration import evidence
from slabtrace_models.calibration.card import (
    Calibration,
    Card,
    HeldOut,
    KindCard,
    SurfaceCondition,
    Thresholds,
)
from slabtrace_models.calibration.conditions import with_finish
from slabtrace_models.data.samples import Curve
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.training.fit import train
from tests.support import quarry

NAMES = ["A", "B", "C"]
KIND = KindCard(
    method="auto",
    varieties=NAMES,
    examples=0,
    specimens=0,
    conditions=[SurfaceCondition(finish=None, wet=False)],
    calibration=Calibration(
        correlation=0.5,
        scatter=1.0,
        thresholds=[Thresholds(sure=0.99, ruled_out=0.002, familiar=2, unknown=4)],
    ),
    held_out=HeldOut(),
)
CARD = Card(version="v", varieties=NAMES, spectra=KIND, frames=KIND)


def score(*nats, novelty=0.0, specular=None):
    row = np.array([*(np.array(nats) - max(nats)), novelty]) * evidence.STEPS
    return Score("v", np.append(row, evidence.tag(0, specular)).astype(evidence.WORD).tobytes())


def spots(lead, count):
    """Readings that favour A over B by `lead` on the whole, each at another spot."""
    return [score(lead + (-1) ** n * (1 + n / 100), 0, -20) for n in range(count)]


scores = st.lists(st.builds(score, *[st.floats(-12, 12)] * 3, novelty=st.floats(-2, 6)))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(scores, scores, st.randoms())
def test_order_and_repeats_change_nothing_and_the_name_tops_the_ranking(spectra, frames, random):
    verdict = fuse(CARD, spectra, frames)
    again = [random.sample(kind * 2, 2 * len(kind)) for kind in (spectra, frames)]
    assert fuse(CARD, *again) == verdict
    probabilities = [rank.probability for rank in verdict.ranking]
    assert probabilities == sorted(probabilities, reverse=True)
    if verdict.ranking:
        assert sum(probabilities) == pytest.approx(1)
        assert verdict.variety in (None, verdict.ranking[0].variety)
        assert verdict.shortlist[:1] == ([] if verdict.status == "unknown" else [verdict.best])


@pytest.mark.parametrize("count", [20, 200])
def test_many_readings_do_not_turn_a_doubt_into_a_certainty(count):
    verdict = fuse(CARD, spots(1.5, count), [])
    assert (verdict.status, verdict.plausible) == ("uncertain", ["A", "B"])
    assert verdict.confidence < 1 / (1 + np.exp(-2 * 1.51))


def test_other_spots_add_evidence_and_the_same_spot_does_not():
    same_spot = [score(3.5 + n / 100, 0, -20) for n in range(8)]
    assert fuse(CARD, spots(3.5, 8), []).variety == "A"
    assert fuse(CARD, same_spot, []).variety is None


def test_enough_is_said_when_sure_or_when_more_would_not_help():
    assert fuse(CARD, [score(9, 0, 0)], []).enough
    assert [fuse(CARD, spots(0.5, n), []).enough for n in (0, 1, 2, 4)] == [False] * 3 + [True]


def test_spectra_and_frames_settle_what_neither_can():
    spectra, frames = [score(0, 0, -12)], [score(0, -12, 0)]
    assert [fuse(CARD, spectra, []).variety, fuse(CARD, [], frames).variety] == [None, None]
    assert fuse(CARD, spectra, frames).variety == "A"


def test_no_name_stands_against_a_kind_that_is_sure_of_another():
    verdict = fuse(CARD, [score(20, 0, 0)], [score(0, 7, 0)])
    assert (verdict.status, verdict.plausible) == ("uncertain", ["A", "B"])
    assert verdict.reasons == ["spectra and frames disagree: the frames say B"]


@pytest.mark.parametrize("frames", [score(30, 0, 0, novelty=3), score(9, 0, 0)])
def test_kinds_that_disagree_are_never_sure_though_one_is_far_louder(frames):
    verdict = fuse(CARD, [score(0, 2, -9, novelty=-2)], [frames])
    assert (verdict.status, verdict.shortlist, verdict.typical) == ("uncertain", ["A", "B"], False)


def test_an_uncertain_verdict_has_a_shortlist_and_names_what_would_settle_it():
    torn = [score(0, 1, -9)]
    assert fuse(CARD, torn, []).shortlist == ["B", "A"]
    assert [fuse(CARD, torn, []).settle_with, fuse(CARD, [], torn).settle_with] == [
        "photo",
        "reading",
    ]
    spectra_only = structs.replace(CARD, frames=None)
    assert [fuse(spectra_only, spots(0.5, n), []).settle_with for n in (2, 8)] == ["reading", None]


@pytest.mark.parametrize(("novelty", "status"), [(0, "identified"), (9, "uncertain")])
def test_a_poor_photo_is_never_unknown_and_rules_nothing_out(novelty, status):
    poor = structs.replace(score(20, 0, 0, novelty=novelty), advice="glare")
    verdict = fuse(CARD, [], [poor])
    assert (verdict.status, verdict.plausible, verdict.reasons) == (status, None, ["glare"])
    assert fuse(CARD, [score(0, 9, 0)], [poor]).variety == "B"
    assert fuse(CARD, [], [poor, score(0, 9, 0)]) == fuse(CARD, [], [score(0, 9, 0)])


@pytest.mark.parametrize(("novelty", "status"), [(3, "uncertain"), (5, "unknown")])
def test_a_strange_stone_gets_no_name_however_clear_its_ranking(novelty, status):
    verdict = fuse(CARD, [score(20, 0, 0, novelty=novelty)], [])
    assert (verdict.status, verdict.typical) == (status, False)


def test_sce_readings_and_other_models_scores_are_left_out():
    other_model = Score("old", score(0, 20, 0).evidence)
    verdict = fuse(CARD, [score(9, 0, 0), score(0, 20, 0, specular="SCE"), other_model], [])
    assert verdict.variety == "A"
    assert [reason[:12] for reason in verdict.reasons] == ["SCE readings", "scored by mo"]


def test_a_stone_between_two_look_alikes_stays_uncertain_after_twenty_readings():
    rng = np.random.default_rng(0)
    spots = np.array([curve.reflectance for curve in quarry.readings("Ash", 100, 20)])
    between = (quarry.typical("Ash") + quarry.typical("Birch")) / 2
    curves = [Curve(quarry.GRID, row) for row in rng.permutation(spots - spots.mean(0) + between)]
    verdict = quarry.verdict(quarry.model(), curves)
    assert (verdict.status, verdict.enough) == ("uncertain", True)
    assert sorted(verdict.plausible) == ["Ash", "Birch"]


@pytest.mark.parametrize("state", [{"wet": True}, {"finish": "Bush-hammered"}])
def test_a_state_that_the_model_never_saw_rules_nothing_out(state):
    verdict = quarry.verdict(quarry.model(), quarry.readings("Clay", 100, 4, **state))
    assert (verdict.status, verdict.ranking, verdict.plausible) == ("uncertain", [], None)
    assert "has not learnt its varieties as" in verdict.reasons[0]


@pytest.mark.parametrize("finish", [None, "POLISHED", "flamed"])
def test_a_finish_known_from_the_label_counts_as_the_readings_own(finish):
    model, (curve,) = quarry.model(), quarry.readings("Clay", 100, 1)
    unstated, stated = model.score_curves([curve, replace(curve, finish=finish)])
    assert with_finish(model.card.spectra, unstated, finish) == stated
    if finish:
        assert with_finish(model.card.spectra, stated, "honed") == stated


def test_a_variety_never_seen_wet_is_neither_named_nor_ruled_out_when_wet():
    fifth = [replace(example, variety="Ember") for example in quarry.examples(["Clay"], off=-0.2)]
    wet = quarry.examples(specimens=range(10, 14), wet=True)
    model = train([*quarry.examples(), *fifth, *wet], "linear-svm")
    like_clay = quarry.verdict(model, quarry.readings("Clay", 100, 4, wet=True))
    like_ember = quarry.verdict(model, quarry.readings("Clay", 100, 4, off=-0.2, wet=True))
    assert "Ember" in like_clay.plausible
    assert "Dune" not in like_clay.plausible
    assert (like_ember.best, like_ember.variety) == ("Ember", None)
