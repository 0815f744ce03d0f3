import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slabtrace.errors import BadInput
from slabtrace_models.data.samples import Curve
from slabtrace_models.spectra.grid import common_grid, fit_spectra_prior, resample

TARGET = tuple(range(400, 701, 10))


def curve(wavelengths_nm):
    nm = np.array(wavelengths_nm, dtype=float)
    return Curve(nm, 0.4 + 0.2 * np.sin(nm / 60))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(350, 400), st.floats(1, 20))
def test_a_grid_that_covers_the_range_is_resampled(first_nm, step_nm):
    rows, refused = resample(TARGET, [curve(np.arange(first_nm, 721, step_nm))])
    assert not refused
    np.testing.assert_allclose(rows[0], curve(TARGET).reflectance, atol=2e-4)


def rippled(wavelengths_nm, strength):
    """Detail that steps of 20 nm cannot follow."""
    nm = np.array(wavelengths_nm, dtype=float)
    return Curve(nm, curve(nm).reflectance + strength * 0.02 * np.sin(nm / 7))


USUAL = fit_spectra_prior(np.array([rippled(TARGET, s).reflectance for s in np.linspace(-1, 1, 9)]))


@pytest.mark.parametrize("grid", [range(400, 701, 20), range(385, 706, 20), range(395, 706, 10)])
def test_detail_between_a_readings_bands_comes_from_the_training_spectra(grid):
    def miss(usual):
        rows, _ = resample(TARGET, [rippled(grid, 0.8)], usual)
        return np.abs(rows[0] - rippled(TARGET, 0.8).reflectance).max()

    assert miss(USUAL) < 0.7 * miss(None)


@pytest.mark.parametrize("step_nm", [5, 20])
def test_mending_leaves_a_strange_stone_as_it_was_measured(step_nm):
    nm = np.arange(400.0, 701, step_nm)
    rows, _ = resample(TARGET, [Curve(nm, (nm - 350) / 500)], USUAL)
    np.testing.assert_allclose(rows[0, ::2], (np.array(TARGET[::2]) - 350) / 500, atol=1e-4)


def test_only_the_readings_that_fall_short_are_refused():
    gappy = [nm for nm in TARGET if not 500 < nm < 560]
    rows, refused = resample(TARGET, [curve(TARGET[1:]), curve(TARGET), curve(gappy)])
    assert refused == {
        0: "the reading covers 410-700 nm, and the model needs 400-700 nm",
        2: "the reading has no band between 500 and 560 nm",
    }
    np.testing.assert_array_equal(rows[1], curve(TARGET).reflectance)


def test_the_common_grid_is_the_commonest_within_every_range():
    wide = curve(range(360, 741, 10))
    assert common_grid([wide, wide, curve(range(400, 701, 5))]) == TARGET


def test_grids_without_a_common_range_are_refused():
    with pytest.raises(BadInput, match="no range in common: 400-700 nm, 800-890 nm"):
        common_grid([curve(TARGET), curve(range(800, 900, 10))])
