import socket

import pytest

from slabtrace.errors import BadInput, Unavailable
from slabtrace.records import Record
from slabtrace_app.demo import folder, model
from slabtrace_app.demo.scoring import CodeCounts, DemoScore, Outcomes, Parents
from slabtrace_app.servers.running import ANY_PORTS
from slabtrace_app.servers.setup.folder import initialise
from slabtrace_edge.simulator.script import Plan, Script
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.training import fit


def test_a_folder_used_again_keeps_its_settings_and_counts_its_runs(tmp_path):
    with folder.demo_plant(tmp_path) as plant:
        assert len(plant.settings().varieties) == 17
        assert folder.count_run(plant) == 0
    plant.settings_file.write_text("[retention]\nevents_days = 1\n")
    with folder.demo_plant(tmp_path) as plant:
        assert plant.settings().retention.events_days == 1
        assert folder.count_run(plant) == 1


def test_a_taken_dashboard_port_gives_way_to_any_free_one(tmp_path):
    with folder.demo_plant(tmp_path) as plant:
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            initialise(plant, ANY_PORTS | {"http_port": port})
            assert folder.network_changes(plant, {})["http_port"] == 0
        assert folder.network_changes(plant, {})["http_port"] == port


def test_a_folder_that_was_given_another_redis_is_refused(tmp_path, redis_url):
    with folder.demo_plant(tmp_path) as plant:
        initialise(plant, ANY_PORTS | {"redis_url": redis_url})
        with pytest.raises(BadInput, match="servers of its own"):
            folder.network_changes(plant, {})


@pytest.fixture
def small_model(tmp_path, monkeypatch):
    path = tmp_path / "cache" / "now.model"
    monkeypatch.setattr(model, "_cache_file", lambda: path)
    monkeypatch.setattr(model, "NAMES", NAMES[-2:])
    monkeypatch.setattr(model, "BLOCKS_A_VARIETY", 2)
    return path


def test_the_model_is_cached_and_a_damaged_one_is_not_used(small_model):
    assert model.cached_model() is None
    assert model.train_model(lambda *_: None).version == model.cached_model().version
    small_model.write_bytes(small_model.read_bytes()[:-9])
    assert model.cached_model() is None


def test_without_the_backbone_it_says_so_and_trains_a_weaker_model(
    small_model, monkeypatch, caplog
):
    def train(examples, method="auto", progress=None):
        if method == "fast":
            raise Unavailable("cannot download the backbone")
        return fit.train(examples, method, progress)

    monkeypatch.setattr(model, "train", train)
    assert model.train_model(lambda *_: None).card.frames.method == model.NEEDS_NO_DOWNLOAD
    assert "cannot download" in caplog.text
    assert model.cached_model() is None


def test_the_tally_counts_each_way_of_being_wrong():
    plan = Plan(slabs=1, newcomer_blocks=0, missing_codes=0, wrong_codes=1, unmarked_pieces=1)
    (slab,) = Script(plan).slabs
    there = {"container": slab.crate, "location": slab.location, "state": "shipped"}
    fates = [
        {"variety": slab.variety, "status": "identified", "parent": slab.id, **there},
        {"variety": slab.variety, "status": "identified", "parent": "its neighbour"},
        {"variety": slab.coded_as, "status": "unverified", "parent": slab.id},
        {"variety": slab.coded_as, "status": "mismatch", "parent": slab.id},
        {"status": "unknown"},
        {"status": "uncertain"},
    ]
    records = {p.id: Record(id=p.id, **fate) for p, fate in zip(slab.pieces, fates, strict=True)}
    total = DemoScore()
    total.add(slab, records | {slab.id: Record(id=slab.id, status="unverified")})
    assert total == DemoScore(
        slabs=1,
        pieces=Outcomes(count=6, right=2, wrong=1, held=1, unnamed=2),
        in_place=1,
        unmarked=Parents(count=6, right=3, wrong=1),
        wrong_codes=CodeCounts(count=1, flagged=0),
    )
