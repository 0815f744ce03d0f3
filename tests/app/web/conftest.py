"""One plant for these tests, emptied for each: real servers, the dashboard, and a lane."""

import subprocess

import pytest

from slabtrace import Client
from tests.app.web.browsing import PHONE, chromium, tab
from tests.app.web.serving import serving, visitor
from tests.support.line import Line, model_file
from tests.support.plant import SLABTRACE, bare_servers
from tests.support.waiting import wait_for


@pytest.fixture(scope="session")
def _app_state(tmp_path_factory):
    with bare_servers(tmp_path_factory.mktemp("web")) as plant, serving(plant) as app_state:
        yield app_state


@pytest.fixture
def app_state(_app_state):
    _app_state.client.redis.flushall()
    _app_state.backlog.doubts()
    _app_state.mismatches.refresh()
    _app_state.plant.stages_file.unlink(missing_ok=True)
    return _app_state


@pytest.fixture(scope="session")
def lane(_app_state):
    """Takes in the messages that the dashboard sends for people."""
    plant = _app_state.plant
    lanes = {
        role: subprocess.Popen([*SLABTRACE, "--plant", plant.folder, "lane", role])
        for role in ("readings", "frames")
    }
    try:
        with Client.for_plant(plant.folder) as client:
            wait_for(lambda: client.health().ready, "the lanes")
        yield
    finally:
        for process in lanes.values():
            process.terminate()
        for process in lanes.values():
            process.wait(60)


@pytest.fixture
def empty_line(app_state):
    """With no model."""
    return Line(app_state.servers.redis_url, app_state.plant.folder, app_state.plant.stages)


@pytest.fixture
def line(empty_line):
    """With a model of Grey, Red and Green."""
    empty_line.use_model(model_file())
    return empty_line


@pytest.fixture
def stranger(app_state):
    with visitor(app_state) as client:
        yield client


@pytest.fixture
def viewer(app_state):
    with visitor(app_state, "viewer") as client:
        yield client


@pytest.fixture
def operator(app_state):
    with visitor(app_state, "operator", "Night shift") as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in this thread, so it ends before other modules' tests."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, app_state):
    """Signed in as an operator."""
    with tab(browser, app_state) as signed_in:
        yield signed_in


@pytest.fixture
def phone(browser, app_state):
    """The same, 360 px wide."""
    with tab(browser, app_state, **PHONE) as signed_in:
        yield signed_in
