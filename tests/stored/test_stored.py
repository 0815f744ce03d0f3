"""What each release stored opens whole. Its passwords are those of a throwaway simulated plant."""

import json
import os
import tarfile
from pathlib import Path

import pytest

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.programs import find_program
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_edge.agent import Agent
from slabtrace_edge.settings import read_station
from tests.stored.contents import contents, holds
from tests.support.plant import RunningPlant, slabtrace
from tests.support.waiting import wait_for

RELEASES = [file.parent for file in Path(__file__).parent.glob("*/stored.tar.xz")]


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def expected(request, tmp_path, monkeypatch):
    """Unpacks the release's files into `tmp_path`. A Redis on PATH may be too old for them."""
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        fetched = find_program("redis-server")
    monkeypatch.setenv("PATH", str(fetched.parent), prepend=os.pathsep)
    with tarfile.open(request.param / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((request.param / "expected.json").read_text())


@pytest.mark.parametrize("name", ["plant", "restored"])
def test_a_plant_folder_and_its_backup_open_whole(expected, tmp_path, name):
    plant = Plant(tmp_path / name)
    if name == "restored":
        slabtrace("--plant", plant.folder, "restore", tmp_path / "backup.tar")
    with run_plant(plant, ANY_PORTS, jobs=()), Client.for_plant(plant.folder) as client:
        assert holds(contents(client), expected)
        assert (
            FileStore(plant.store_url()).get(client.record("B-1/1").photo).startswith(b"\xff\xd8")
        )


def test_an_outbox_is_delivered_and_judged_by_the_stored_model_and_prints(expected, tmp_path):
    (tmp_path / "plant" / "plant.toml").write_text("[retention]\nevents_days = 1e5\n")
    with RunningPlant(tmp_path / "plant") as plant, Client(plant.redis_url) as client:
        broker = read_station(plant.plant.folder / "stations" / "saw.toml").broker
        broker.port = plant.plant.servers().brokers["office"].port
        with Agent("saw", broker, tmp_path / "saw.outbox") as agent:
            assert agent.drain(90) == []
        wait_for(lambda: client.record("?").parent, "the fingerprint")
        found, read = client.record("?"), client.record("Porriño b")
        assert (found.parent, found.measured, found.frames) == ("B-1/1", "Silver Grey", 1)
        assert (read.readings, read.measured, read.model) == (1, "Ember Red", expected["model"])
        photo = FileStore(plant.plant.store_url()).get(found.photo)
    (tmp_path / "piece.jpg").write_bytes(photo)
    verdict = slabtrace(
        "--json", "identify", tmp_path / "piece.jpg", "--model", tmp_path / "stone.model"
    )
    assert json.loads(verdict.stdout)["ranking"][0]["variety"] == "Silver Grey"
