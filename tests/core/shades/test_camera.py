import numpy as np
import pytest

from slabtrace.shades.camera import fit_calibration


@pytest.mark.parametrize("seed", range(5))
def test_a_cameras_cast_and_gain_are_undone_despite_mislabelled_stone(seed):
    rng = np.random.default_rng(seed)
    true = rng.normal((55, 3, 8), (15, 5, 8), (80, 3))
    seen = true * (1.1, 0.85, 1.15) + (-2, 3, -4) + rng.normal(0, 0.3, true.shape)
    spectra = np.vstack([true[:4] + 25, true[4:60]])
    calibration = fit_calibration(list(zip(seen[:60], spectra, strict=True)))
    errors = np.linalg.norm([calibration.apply(lab) for lab in seen[60:]] - true[60:], axis=1)
    assert errors.mean() < 0.8


def test_too_few_stones_give_no_calibration():
    assert fit_calibration([((50, 0, 0), (40, 0, 0))] * 4) is None
