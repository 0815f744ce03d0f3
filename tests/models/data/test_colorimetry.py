import warnings

import colour
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.shades.difference import delta_e
from slabtrace_models.data.colorimetry import lab, srgb_hex

OBSERVER = "CIE 1964 10 Degree Standard Observer"
COLOURS = st.tuples(st.integers(0, 100), st.integers(-100, 100), st.integers(-100, 100))


def reference_lab(grid, values):
    with warnings.catch_warnings(action="ignore"):
        xyz = colour.sd_to_XYZ(
            colour.SpectralDistribution(values, grid),
            colour.MSDS_CMFS[OBSERVER],
            colour.SDS_ILLUMINANTS["D65"],
        )
    return colour.XYZ_to_Lab(xyz / 100, colour.CCS_ILLUMINANTS[OBSERVER]["D65"])


@pytest.mark.parametrize("grid", [(400, 701, 10), (360, 741, 10), (380, 781, 5), (400, 701, 20)])
def test_lab_is_colour_sciences(grid):
    nm = np.arange(*grid)
    curves = np.array([level * (1.2 + np.sin(nm / 45)) for level in (0.004, 0.1, 0.45)])
    expected = [reference_lab(nm, curve) for curve in curves]
    np.testing.assert_allclose(lab(nm, curves), expected, atol=0.02)


def test_an_uneven_grid_gives_the_colour_of_an_even_one():
    even, uneven = np.arange(380, 781, 5), np.geomspace(379.3, 903.1, 77)
    colours = [lab(nm, 0.4 + 0.3 * np.sin(nm / 45)) for nm in (even, uneven)]
    assert delta_e(*colours) < 0.01


@pytest.mark.parametrize("grid", [range(620, 901, 10), range(400, 601, 10), [400, 550, 700]])
def test_a_short_or_coarse_grid_has_no_colour(grid):
    assert lab(grid, np.full(len(grid), 0.5)) is None


@settings(derandomize=True, deadline=None)
@given(COLOURS, COLOURS)
def test_delta_e_is_colour_sciences(first, second):
    # Between exactly opposite hues the formula jumps, and rounding decides the side.
    second = np.add(second, [0, 0.013, 0.007])
    assert delta_e(first, second) == pytest.approx(colour.delta_E(first, second, "CIE 2000"))


@pytest.mark.parametrize("code", ["#000000", "#b4786e", "#0a3c14", "#ffffff"])
def test_srgb_hex_undoes_the_way_to_lab(code):
    assert srgb_hex(colour.XYZ_to_Lab(colour.sRGB_to_XYZ(colour.notation.HEX_to_RGB(code)))) == code
