"""Fixtures with real servers. Each imports what it needs, so that other tests start fast."""

import os

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
os.environ["SLABTRACE_IMAGE_METHOD"] = "fast"  # the default's weights are a large download


@pytest.fixture(scope="session")
def _shared_redis_url(tmp_path_factory):
    from tests.support.plant import bare_servers

    with bare_servers(tmp_path_factory.mktemp("redis")) as plant:
        yield plant.servers().redis_url


@pytest.fixture
def redis_url(_shared_redis_url):
    """An empty Redis with the plant's settings. The tests of one process take turns with it."""
    from redis import Redis

    with Redis.from_url(_shared_redis_url) as client:
        client.flushall()
    return _shared_redis_url


@pytest.fixture
def bare_plant(tmp_path):
    """A `Plant` of the test's own, whose Mosquitto and Redis run, and none of its jobs."""
    from tests.support.plant import bare_servers

    with bare_servers(tmp_path / "bare plant") as plant:
        yield plant


@pytest.fixture
def running_plant(tmp_path):
    """A `RunningPlant` of the test's own, with no model."""
    from tests.support.plant import RunningPlant

    with RunningPlant(tmp_path / "running plant") as plant:
        yield plant


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))


def _fail_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI runs every test, and this one was skipped: {report.longrepr}"
    return report
