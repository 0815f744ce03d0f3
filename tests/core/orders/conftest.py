import pytest

from tests.support.line import Line


@pytest.fixture
def line(redis_url, tmp_path):
    return Line(redis_url, tmp_path)
