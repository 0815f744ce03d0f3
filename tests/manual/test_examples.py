"""Runs the manual's examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from tests.manual.pages import PAGES, ROOT, blocks
from tests.support.demo import finished_demo
from tests.support.waiting import wait_for

EXAMPLES = {
    f"{page.name} {number}": block
    for page in PAGES
    for number, block in enumerate(blocks(page, "python"), 1)
    if block.startswith("# example")
}

# As in a shell where the environment is activated.
ACTIVATED = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def test_python_examples_run_against_a_plant(tmp_path):
    assert EXAMPLES
    with finished_demo(tmp_path / "plant") as demo:
        for name, code in EXAMPLES.items():
            done = subprocess.run(
                [sys.executable, "-c", code],
                env=ACTIVATED | {"SLABTRACE_PLANT": str(demo.plant.folder)},
                cwd=tmp_path,
                capture_output=True,
                text=True,
                timeout=120,
            )
            assert done.returncode == 0, f"{name}: {done.stderr}"


@pytest.fixture
def own_files(tmp_path):
    """The files that the first steps name: two varieties to learn, and a slab of the second."""
    header = ",".join(["variety", "specimen", *(f"{nm:g}" for nm in WAVELENGTHS_NM)])
    rows = []
    for each in examples(["Silver Grey", "Ember Red"], range(5), readings=3, slab_photos=0):
        if hasattr(each.sample, "reflectance"):
            rows.append(",".join([each.variety, each.specimen, *map(str, each.sample.reflectance)]))
        else:
            photo = tmp_path / "photos" / each.variety / each.specimen / "face.jpg"
            photo.parent.mkdir(parents=True)
            photo.write_bytes(each.sample.read())
    photo.rename(tmp_path / "face.jpg")
    (tmp_path / "spectra.csv").write_text("\n".join([header, *rows[:-3]]))
    (tmp_path / "reading.csv").write_text("\n".join([header, *rows[-3:]]))
    return tmp_path


def test_the_first_steps_lead_to_a_verdict(own_files):
    first_steps = "".join(blocks(ROOT / "docs" / "plant.md", "sh")[:2])
    train, up, send, show = re.findall(r"^slabtrace [^#\n]*", first_steps, re.MULTILINE)
    shell = {"shell": True, "cwd": own_files, "env": ACTIVATED, "text": True}

    def run(command, check=True):
        return subprocess.run(command, stdout=subprocess.PIPE, check=check, **shell)

    run(train)
    with subprocess.Popen(
        f"exec {up} --mqtt-port 0 --redis-port 0 --http-port 0", **shell
    ) as server:
        try:
            wait_for(lambda: run("slabtrace status", check=False).returncode == 0, "the plant")
            run(send)
            assert "Ember Red" in run(show).stdout
        finally:
            server.terminate()


def test_the_python_api_leads_from_files_to_verdicts(own_files, monkeypatch, capsys):
    (own_files / "slabs").mkdir()
    (own_files / "slabs" / "S-1.jpg").write_bytes((own_files / "face.jpg").read_bytes())
    monkeypatch.chdir(own_files)
    (code,) = blocks(ROOT / "docs" / "python.md", "python")
    names = {}

    exec(code, names)

    assert names["verdict"].best == "Ember Red"
    assert capsys.readouterr().out.endswith("['S-1']\n")
    (piece,) = names["stone"].identify_pieces(names["model"], "face.jpg")
    assert piece.verdict.best == "Ember Red"
