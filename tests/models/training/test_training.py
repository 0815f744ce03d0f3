from dataclasses import replace

import numpy as np
import pytest

from slabtrace.errors import BadInput
from slabtrace_models.data.folds import specimen_folds
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.spectra.methods import METHODS
from slabtrace_models.training.fit import train
from tests.support import quarry

FAR_APART = ["Ash", "Clay", "Dune"]


def test_new_specimens_are_named_rightly_or_not_at_all():
    new = quarry.examples(specimens=range(100, 130), count=2)
    names = [quarry.verdict(quarry.model(), [example.sample]).variety for example in new]
    right = [name == example.variety for name, example in zip(names, new, strict=True) if name]
    assert len(right) > 0.6 * len(new)
    assert np.mean(right) >= 0.95


@pytest.mark.parametrize("method", METHODS)
def test_each_method_names_plainly_different_stone_from_three_specimens(method):
    model = train(quarry.examples(FAR_APART, range(3), count=6), method)
    assert quarry.verdict(model, quarry.readings("Clay", 100, 6)).variety == "Clay"


@pytest.mark.parametrize(
    "reflectance",
    [np.full(16, 0.04), np.linspace(0.8, 0.1, 16), 0.4 + 0.3 * np.sin(np.arange(16))],
    ids=["black", "blue", "wavy"],
)
def test_a_stone_like_no_other_is_unknown(reflectance):
    assert quarry.verdict(quarry.model(), [Curve(quarry.GRID, reflectance)]).status == "unknown"


def test_a_reading_that_cannot_be_scored_says_why_and_spoils_no_other():
    (good,) = quarry.readings("Clay", 100, 1)
    short = Curve(quarry.GRID[2:], good.reflectance[2:])
    broken = Curve(quarry.GRID, [np.nan, *good.reflectance[1:]])
    scores = quarry.model().score_curves([short, replace(good, specular="SCE"), broken, good])
    assert [score.unscored for score in scores[:3]] == [
        "the reading covers 440-700 nm, and the model needs 400-700 nm",
        "the reading is SCE, and the model was trained on SCI",
        "the measurement holds a value that is not a finite number",
    ]
    assert scores[3:] == quarry.model().score_curves([good])


def test_a_reading_on_a_coarser_grid_is_named_by_detail_that_interpolation_would_blur():
    nm, rng = np.arange(400.0, 701, 10), np.random.default_rng(0)

    def stone(sign):
        ripple = 0.02 * np.sin(nm / 7) + sign * 0.002 * np.sin(nm / 8)
        return rng.normal(1, 0.05) * (0.4 + ripple) + rng.normal(0, 1e-4, len(nm))

    kinds = {"A": -1, "B": 0, "C": 1}
    model = train(
        [Example(Curve(nm, stone(kinds[name])), name) for name in kinds for _ in range(20)]
    )
    for name, sign in kinds.items():
        assert quarry.verdict(model, [Curve(nm[::2], stone(sign)[::2])]).variety == name


def test_a_reading_between_the_models_bands_is_less_sure():
    def lead(nm):
        curve = Curve(nm, np.interp(nm, quarry.GRID, quarry.typical("Ash")))
        first, second, *_ = quarry.verdict(quarry.model(), [curve]).ranking
        return np.log(first.probability / second.probability)

    assert lead(range(400, 701, 5)) == lead(quarry.GRID)
    assert 0 < lead(range(390, 711, 20)) < 0.7 * lead(quarry.GRID)


def test_training_twice_gives_one_version():
    assert len({train(quarry.examples(FAR_APART, range(3))).version for _ in range(2)}) == 1


def test_one_specimen_a_variety_gives_a_ranking_and_no_claims():
    model = train(quarry.examples(FAR_APART, range(1), count=5))
    verdict = quarry.verdict(model, quarry.readings("Clay", 100, 3))
    assert (verdict.best, verdict.status, verdict.plausible) == ("Clay", "uncertain", None)
    assert "cannot support a sure verdict" in model.card.advice[0]


def test_varieties_that_differ_only_by_specimen_are_never_named():
    alike = [
        replace(example, variety="AB"[int(example.specimen) % 2])
        for example in quarry.examples(["Ash"], range(16), count=8)
    ]
    card = train(alike).card
    assert {thresholds.sure for thresholds in card.spectra.calibration.thresholds} == {None}
    assert "What would help: more specimens, above all of A / B" in card.advice[0]


def test_with_two_specimens_a_variety_a_look_alike_is_never_ruled_out():
    model = train(quarry.examples(specimens=range(2), count=20))
    # Ash, but more so than any specimen: the probability alone would be all but certain.
    beyond = Curve(quarry.GRID, 1.5 * quarry.typical("Ash") - 0.5 * quarry.typical("Birch"))
    verdict = quarry.verdict(model, [beyond])
    assert (verdict.best, verdict.plausible[:2]) == ("Ash", ["Ash", "Birch"])
    assert verdict.confidence < 0.99
    assert quarry.verdict(model, [Curve(quarry.GRID, quarry.typical("Clay"))]).variety == "Clay"


def test_a_wrong_label_is_left_out_and_named():
    wrong = [Example(curve, "Dune", "x", "slab 7") for curve in quarry.readings("Clay", 50, 2)]
    model = train([*quarry.examples(FAR_APART), *wrong])
    assert {(d.example.name, d.resembles, d.left_out) for d in model.doubts} == {
        ("slab 7", "Clay", True)
    }
    assert "slab 7" in model.card.advice[0]


def test_sci_and_sce_are_not_mixed():
    sci = quarry.examples(FAR_APART, range(3), specular="SCI")
    sce = quarry.examples(FAR_APART, range(3), off=-0.04, specular="SCE")
    card = train(sci + sce).card
    assert (card.spectra.specular, card.spectra.examples) == ("SCI", len(sci))


def test_a_variety_lost_with_its_mode_and_readings_of_no_stated_mode_are_reported():
    sci = quarry.examples(FAR_APART, range(3), specular="SCI")
    sce = quarry.examples(["Birch"], range(3), specular="SCE")
    advice = " ".join(train(sci + sce + quarry.examples(["Clay"], [7])).card.advice)
    assert "does not know Birch: measure them in SCI" in advice
    assert "4 readings state neither SCI nor SCE, and are taken for SCI" in advice


def test_copies_of_one_reading_a_variety_train_without_claims():
    model = train(quarry.examples(FAR_APART, range(1), count=1) * 5)
    assert quarry.verdict(model, quarry.readings("Dune", 0, 1)).best == "Dune"
    assert model.card.spectra.held_out.tested == 0


@pytest.mark.parametrize(
    ("varieties", "method", "message"),
    [
        ([], "auto", "nothing to train on"),
        (["Ash"], "auto", "at least two varieties, and there is only 'Ash'"),
        (FAR_APART, "forest", "no method 'forest' for spectra; there are auto, puk-svm"),
    ],
)
def test_what_cannot_be_trained_is_refused(varieties, method, message):
    with pytest.raises(BadInput, match=message):
        train(quarry.examples(varieties), method)


def test_folds_keep_specimens_whole_and_every_class_in_training():
    specimens = np.random.default_rng(0).integers(12, size=200)
    labels = np.array([0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3])[specimens]
    folds = list(specimen_folds(labels, specimens, 5))
    for held in folds:
        assert not set(specimens[held]) & set(specimens[~held])
        assert set(labels[~held]) == {0, 1, 2, 3}
    assert np.sum(folds, axis=0).tolist() == (labels > 0).tolist()
