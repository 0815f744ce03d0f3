import pytest

from slabtrace_models.vision.rocks.families import families_of
from slabtrace_models.vision.rocks.measures import Measures, by_class, by_family, mean_of


def test_a_class_is_measured_against_the_rest():
    first, _ = by_class(list("aaaabbbbbb"), list("aaabaabbbb"))
    assert first == Measures("a", 4, 0.75, 0.7, 0.75, 4 / 6, 1 - 0.7)


def test_29_right_of_40_gives_the_papers_three_figures():
    igneous = ["granite", "granodiorite", "gabbro"]
    metamorphic = ["schist", "cipolin", "migmatite", "eclogite", "hornfels"]
    truth = [rock for rock in igneous + metamorphic for _ in range(5)]
    guesses = list(truth)
    guesses[:3] = ["gabbro", "gabbro", "schist"]
    guesses[-8:] = ["cipolin"] * 8
    classes = by_class(truth, guesses)
    families = by_family(classes, families_of(truth, {}))
    assert [(each.name, each.accuracy) for each in families] == [
        ("igneous", pytest.approx(0.9583, abs=1e-4)),
        ("metamorphic", pytest.approx(0.915)),
    ]
    overall = mean_of("all", classes)
    assert (overall.accuracy, overall.plain_accuracy) == pytest.approx((0.93125, 0.725))


def test_a_family_is_as_stated_or_from_the_names_last_word():
    varieties = ["Black_GRANITE", "Slate Black", "Rock Salt", "Tennessee marble"]
    assert families_of(varieties, {"Tennessee marble": "sedimentary"}) == {
        "Black_GRANITE": "igneous",
        "Rock Salt": "sedimentary",
        "Tennessee marble": "sedimentary",
    }
