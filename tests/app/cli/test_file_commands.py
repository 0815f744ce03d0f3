import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from slabtrace_app.cli import main
from tests.support.spectra_files import QTX, training_table


@pytest.fixture
def slabtrace(tmp_path, monkeypatch, capsys):
    """Runs a command with --json in a folder that holds `spectra.csv`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLABTRACE_FEATURE_CACHE_MB", "0")
    (tmp_path / "spectra.csv").write_text(training_table())

    def run(command):
        monkeypatch.setattr(sys, "argv", ["slabtrace", *command.split(), "--json"])
        with pytest.raises(SystemExit) as stop:
            main()
        out, errors = capsys.readouterr()
        return stop.value.code, [json.loads(line) for line in out.splitlines()], errors

    return run


def add_photos(folder, colours, count=3):
    random = np.random.default_rng(0)
    for variety, colour in colours.items():
        (folder / variety).mkdir(parents=True)
        for number in range(count):
            pixels = random.normal(colour, 12, (48, 48, 3)).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / variety / f"{number}.png")


def test_read_goes_on_past_a_bad_file(slabtrace, tmp_path):
    (tmp_path / "a.qtx").write_text(QTX)
    (tmp_path / "short.csv").write_text("620,630,640\n1.3,1.4,1.5")
    status, (rose, _), errors = slabtrace("read short.csv a.qtx")
    assert status == 2
    assert "short.csv: the scale is ambiguous" in errors
    assert (rose["name"], rose["wavelengths_nm"][0], rose["reflectance"][0]) == ("Rose", 400, 0.25)
    assert rose["lab"][0] == pytest.approx(64, abs=1)
    status, (short,), _ = slabtrace("read short.csv --scale percent")
    assert (status, short["reflectance"][0], short["lab"]) == (0, 0.013, None)


def test_read_loads_no_slow_library(tmp_path):
    (tmp_path / "a.csv").write_text(training_table())
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "slabtrace_app",
        "read",
        tmp_path / "a.csv",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "L*a*b*" in done.stdout
    assert not re.search(r"\| +(sklearn|scipy|colour|openpyxl)$", done.stderr, re.MULTILINE)


def test_one_model_identifies_spectra_and_images_in_order(slabtrace, tmp_path):
    add_photos(tmp_path / "photos", {"Grey": (120, 120, 120), "Rose": (200, 120, 110)})
    status, (trained,), _ = slabtrace("train spectra.csv photos --out m --method gem-paper")
    assert (status, trained["varieties"]) == (0, ["Green", "Grey", "Rose"])
    assert trained["spectra"]["held_out"]["accuracy"] == 1

    (tmp_path / "new.csv").write_text(training_table(specimens=1, readings=1, seed=1))
    photo = (tmp_path / "photos/Rose/0.png").read_bytes()
    (tmp_path / "cut.png").write_bytes(photo[:999])
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / os.fsdecode(b"\xf1.png")).write_bytes(photo)
    status, results, errors = slabtrace("identify odd cut.png new.csv --model m")
    assert status == 2
    assert "cut.png: the image is truncated" in errors
    assert [one["input"] for one in results] == ["odd/\ufffd.png", *["new.csv:1-0"] * 3]
    assert [one["ranking"][0]["variety"] for one in results] == ["Rose", "Grey", "Rose", "Green"]
    for one in results:
        best = one["ranking"][0]
        assert one["confidence"] == best["probability"]
        assert one["variety"] == (best["variety"] if one["status"] == "identified" else None)

    _, (together,), _ = slabtrace("identify photos/Grey --together --model m")
    assert together["ranking"][0]["variety"] == "Grey"
    assert slabtrace("identify photos/Grey cut.png --together --model m")[:2] == (2, [])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train spectra.csv --out spectra.csv", "is the data itself"),
        ("train spectra.csv --out .", "is a folder"),
        ("train spectra.csv --out spectra.csv/m", "cannot be written"),
        ("train spectra.csv --out old --method magic", "magic"),
        ("identify spectra.csv --model old", "not a Slabtrace model"),
        ("evaluate spectra.csv --test spectra.csv --protocol paper", "either"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_no_file(slabtrace, tmp_path, command, cause):
    (tmp_path / "old").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, results, errors = slabtrace(command)
    assert (status, results) == (2, [])
    assert cause in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_evaluate_writes_a_self_contained_report_in_which_names_stay_text(slabtrace, tmp_path):
    (tmp_path / "spectra.csv").write_text(training_table(("<b>Grey", "Rose", "Green")))
    status, (result,), _ = slabtrace("evaluate spectra.csv")
    assert (status, result["tested"], result["accuracy"], result["top5"]) == (0, 54, 1, 1)
    assert result["specimens"]["tested"] == 18
    page = (tmp_path / result["report"]).read_text()
    assert "&lt;b&gt;Grey" in page
    assert not re.search("<b>Grey|<script|href=|src=|http", page)
    assert page.count('<polyline class="raw"') == page.count('<polyline class="smooth"') > 0


def test_evaluate_on_test_data_shows_pictures_of_the_mistakes(slabtrace, tmp_path):
    add_photos(tmp_path / "a", {"Grey": (120, 120, 120), "Rose": (200, 120, 110)})
    add_photos(tmp_path / "b", {"grey": (120, 120, 120), "rose": (120, 120, 120)}, count=1)
    _, (result,), _ = slabtrace("evaluate a --test b --method gem-paper --report r.html")
    assert (result["accuracy"], result["top5"]) == (0.5, 1)
    assert (tmp_path / "r.html").read_text().count('src="data:image/jpeg') == 2


def test_evaluate_by_the_papers_protocol_scores_its_validation_set_apart(slabtrace):
    _, (result,), errors = slabtrace("evaluate spectra.csv --protocol paper --seed 1")
    assert (result["tested"], result["validation"]["tested"]) == (51, 3)
    assert "both sides" in errors
