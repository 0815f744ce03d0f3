import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.names import name_key


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abcñéüß-", min_size=1), min_size=1), st.text(" \t\u00a0", min_size=1))
def test_case_and_spacing_give_one_key(words, gap):
    assert name_key(gap + gap.join(words).upper() + gap) == name_key(" ".join(words))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('name = "rosa "', "name 'rosa' stands for both"),
        ('name = "Gris"\naliases = ["ROSA"]', "name 'ROSA' stands for both"),
        ('name = "Gris"\ncolour_code = "Red"', "colour code 'Red' stands for both"),
        ('name = "Gris"\ncolor_code = "blue"', "unknown field `color_code`"),
    ],
)
def test_a_mistake_in_the_catalogue_is_named(tmp_path, second, cause):
    plant = Plant(tmp_path)
    first = 'name = "Rosa"\ncolour_code = "red"'
    plant.settings_file.write_text(f"[[varieties]]\n{first}\n[[varieties]]\n{second}\n")
    with pytest.raises(BadInput, match=cause):
        plant.settings()
