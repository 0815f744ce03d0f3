import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from slabtrace.errors import BadInput
from slabtrace_app.cli import app, context
from slabtrace_models.evaluation.comparison.choice import chosen_methods
from tests.support.paper_photos import write_photos


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(context, "options", context.Options())
    write_photos(tmp_path / "learn", range(3))
    write_photos(tmp_path / "check", [9])


def slabtrace(line, *more):
    return CliRunner().invoke(app, [*line.split(), *more], catch_exceptions=False).stdout


def test_all_feature_sets_with_all_classifiers_are_231_methods():
    assert len(chosen_methods([], ["all"], [], search=True)) == 231
    assert len(chosen_methods([], [], [], search=True)) == 7
    assert chosen_methods(["rock-paper"], [], [], search=True) == ["rock-paper"]


def test_the_list_needs_no_data():
    assert len(slabtrace("compare --list").splitlines()) == 2 + 33 + 7


def test_each_combination_gets_a_line_and_a_place_in_the_plot(tmp_path):
    output = slabtrace(
        "--json compare learn --features rgb4 --features hsv8+lbp8r1 "
        "--classifier logistic --classifier bayes --no-search --plot plot.svg"
    )
    results = {line["method"]: line for line in map(json.loads, output.splitlines())}
    assert len(results) == 4
    best = results["gem:rgb4:logistic:untuned"]
    assert (best["accuracy"], best["top5"], best["measures"]["photos"]) == (1, 1, 9)
    drawing = (tmp_path / "plot.svg").read_text()
    assert "hsv8+lbp8r1" in drawing and "bayes" in drawing


def test_the_four_measures_stand_beside_plain_accuracy_and_a_blank_photo_is_wrong(tmp_path):
    Image.fromarray(np.zeros((64, 64, 3), np.uint8)).save(tmp_path / "check/Blue slate/dark.png")
    output = slabtrace(
        "compare learn --test check --method gem-paper --measures --family", "red GRANITE=Local"
    )
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[1].startswith("gem-paper 75.0% 75.0%")
    assert "Blue slate 2 50.0% | 75.0% 50.0% 100.0% 25.0%" in lines
    assert "family: metamorphic 3 66.7% | 87.5% 75.0% 100.0% 12.5%" in lines
    assert "family: local 1 100.0% | 100.0% 100.0% 100.0% 0.0%" in lines
    assert Image.open(tmp_path / "comparison.png").format == "PNG"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--features rgb5", "no feature set 'rgb5'"),
        ("--classifier oak", "no classifier 'oak'"),
        ("--method oak", "no image method 'oak'"),
        ("--plot plot.txt", "must end in .png"),
        ("--family igneous", "VARIETY=FAMILY"),
        ("--family Oak=igneous", "no variety 'Oak'"),
        ("--test check", "cannot test on .*cut.jpg"),
        ("spectra.csv", "images only"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, arguments, cause):
    (tmp_path / "check/Blue slate/cut.jpg").write_bytes(b"\xff\xd8\xff")
    bands = range(400, 710, 10)
    (tmp_path / "spectra.csv").write_text(f"label,{','.join(map(str, bands))}\nA{',0.3' * 31}\n")
    with pytest.raises(BadInput, match=cause):
        slabtrace(f"compare learn {arguments}")
