import pytest

from slabtrace.errors import BadInput
from slabtrace_edge.operator.arguments import parse_range, parse_size


@pytest.mark.parametrize("text", ["3,000x1,800x20 mm", "3.000x1.800x20", "3,000x1,800x0,020 m"])
def test_a_size_may_group_its_thousands(text):
    assert parse_size(text) == (3000, 1800, 20)


def test_millimetres_under_the_unit_of_the_thickness_are_refused():
    with pytest.raises(BadInput, match="over 10 m"):
        parse_size("3000x1800x2cm")


def test_a_third_dot_is_no_part_of_a_range_s_ids():
    assert parse_range("B-1/09...10") == ["B-1/09", "B-1/10"]
