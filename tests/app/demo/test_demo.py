"""`slabtrace demo`, as a person runs it."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace_app.servers.running import ANY_PORTS
from slabtrace_app.servers.setup.folder import initialise
from tests.support.demo import demo_model
from tests.support.plant import SLABTRACE, bare_servers, children, slabtrace
from tests.support.waiting import wait_for


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    demo_model()  # Trained here, the command finds it in the cache.
    folder = tmp_path_factory.mktemp("demo") / "a plant"
    done = slabtrace("demo", "--slabs", 8, "--exit", "--json", "--http-port=0", "--plant", folder)
    return Plant(folder), done


def test_json_gives_one_summary_in_which_pieces_keep_their_variety(finished):
    summary = json.loads(finished[1].stdout)
    assert (summary["simulated"], summary["runner"], summary["rejected"]) == (True, "local", 0)
    assert (summary["slabs"], summary["pieces"]["count"], summary["in_place"]) == (8, 48, 48)
    assert summary["pieces"]["wrong"] == 0
    assert summary["pieces"]["right"] >= 24
    assert summary["unmarked"]["right"] >= 0.9 * summary["unmarked"]["count"] > 0
    assert summary["wrong_codes"] == {"count": 1, "flagged": 1}
    assert summary["right_codes"] == {"count": 4, "flagged": 0}
    assert summary["new_variety"]["unnamed"] == summary["new_variety"]["count"] == 12


def test_the_story_names_the_dashboard_and_each_slab(finished):
    plant, done = finished
    assert f"{plant.servers().http_url}/signin?key=" in done.stderr
    assert "simulated" in done.stderr
    assert done.stderr.count("cut into 6 pieces") == 8
    assert "edge code says Fine Rose, measures as Slate Black" in done.stderr


def test_a_named_folder_keeps_its_records_and_nothing_runs_on(finished):
    plant, _ = finished
    assert children(plant) == {}
    with bare_servers(plant.folder), Client.for_plant(plant.folder) as client:
        piece = client.record(client.record("B392-001/01").pieces[0])
    assert (piece.variety, piece.source, piece.stage) == ("Pebble Grey", "inherited", "storage")


def test_ctrl_c_gives_the_summary_and_leaves_nothing_behind(tmp_path):
    work, temporary, output = tmp_path / "work", tmp_path / "temporary", tmp_path / "output"
    work.mkdir(), temporary.mkdir()
    environment = {k: v for k, v in os.environ.items() if k != "SLABTRACE_PLANT"}
    with output.open("w") as log:
        process = subprocess.Popen(
            [*SLABTRACE, "demo", "--http-port=0"],
            cwd=work,
            env=environment | {"TMPDIR": str(temporary)},
            stdout=log,
            stderr=log,
        )
    try:
        wait_for(lambda: process.poll() or "crate" in output.read_text(), "the first slab", 280)
        started = children(Plant(next(temporary.glob("slabtrace-demo-*"))))
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(120)
    assert process.returncode == 0, output.read_text()
    assert "against the simulator's truth" in output.read_text()
    assert "Traceback" not in output.read_text()
    assert {"redis", "mosquitto"} <= set(started)
    assert not any(entry.is_alive() for entry in started.values())
    assert [*work.iterdir(), *temporary.glob("slabtrace*")] == []


def test_a_real_plant_is_refused_and_left_as_it_was(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in filter(Path.is_file, tmp_path.rglob("*"))}

    initialise(Plant(tmp_path), ANY_PORTS)
    before = contents()
    assert "holds a real plant" in slabtrace("demo", "--exit", "--plant", tmp_path, status=2).stderr
    assert contents() == before
