import pytest

from tests.support.line import Line, model_file


@pytest.fixture
def empty_line(redis_url, tmp_path):
    """With no model."""
    return Line(redis_url, tmp_path)


@pytest.fixture
def line(empty_line):
    """With a model of Grey, Red and Green."""
    empty_line.use_model(model_file())
    return empty_line
