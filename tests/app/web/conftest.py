"""One plant for these tests, emptied for each: real servers, the dashboard, and a lane."""

import subprocess

import pytest

from slabtrace import Client
from tests.app.web.serving import serving, visitor
from tests.support.line import Line, model_file
from tests.support.plant import SLABTRACE, bare_servers
from tests.support.waiting import wait_for


@pytest.fixture(scope="session")
def _site(tmp_path_factory):
    with bare_servers(tmp_path_factory.mktemp("web")) as plant, serving(plant) as site:
        yield site


@pytest.fixture
def site(_site):
    _site.client.redis.flushall()
    _site.backlog.doubts()
    _site.disputes.refresh()
    _site.plant.stages_file.unlink(missing_ok=True)
    return _site


@pytest.fixture(scope="session")
def lane(_site):
    """Takes in the messages that the dashboard sends for people."""
    plant = _site.plant
    process = subprocess.Popen([*SLABTRACE, "--plant", plant.folder, "lane", "readings"])
    try:
        with Client.for_plant(plant.folder) as client:
            wait_for(
                lambda: any(
                    "readings" in p.roles and p.connected for p in client.health().processes
                ),
                "the lane",
            )
        yield
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture
def empty_line(site):
    """With no model."""
    return Line(site.servers.redis_url, site.plant.folder, site.plant.stages)


@pytest.fixture
def line(empty_line):
    """With a model of Grey, Red and Green."""
    empty_line.use_model(model_file())
    return empty_line


@pytest.fixture
def stranger(site):
    with visitor(site) as client:
        yield client


@pytest.fixture
def viewer(site):
    with visitor(site, "viewer") as client:
        yield client


@pytest.fixture
def operator(site):
    with visitor(site, "operator", "Night shift") as client:
        yield client
