import pytest

from tests.support.line import Line


@pytest.fixture
def line(empty_line):
    return empty_line


@pytest.fixture
def another(redis_url, tmp_path):
    """Starts a worker that shares only Redis and the file store with `line`."""
    return lambda: Line(redis_url, tmp_path)
