import numpy as np
import pytest
from skfda import FDataGrid
from skfda.misc import inner_product_matrix
from skfda.misc.operators import LinearDifferentialOperator
from skfda.misc.regularization import L2Regularization
from skfda.preprocessing.smoothing import BasisSmoother as TheirSmoother
from skfda.representation.basis import BSplineBasis, FourierBasis

from slabtrace.errors import BadInput
from slabtrace_models.spectra.basis import Fourier, gram_root
from slabtrace_models.spectra.smoothing import PENALTIES, BasisSmoother

NM = np.delete(np.arange(400.0, 711, 10), 20)
T = (NM - NM[0]) / (NM[-1] - NM[0])
CLEAN = 0.1 + 0.5 / (1 + np.exp((np.linspace(520, 620, 6)[:, None] - NM) / 25))
NOISY = CLEAN + np.random.default_rng(0).normal(0, 0.01, CLEAN.shape)
THEIR_BASES = {
    "bspline": BSplineBasis((0, 1), n_basis=11),
    "fourier": FourierBasis((0, 1), n_basis=11, period=1.5),
}


def their_smoother(basis, penalty, **options):
    roughness = L2Regularization(LinearDifferentialOperator(2))
    return TheirSmoother(
        THEIR_BASES[basis], smoothing_parameter=penalty, regularization=roughness, **options
    ).fit(FDataGrid(NOISY, T))


@pytest.mark.parametrize("penalty", [1e-7, 1e-3])
@pytest.mark.parametrize("basis", THEIR_BASES)
def test_smoothed_curves_are_scikit_fdas(basis, penalty):
    theirs = their_smoother(basis, penalty).transform(FDataGrid(NOISY, T)).data_matrix[..., 0]
    ours = BasisSmoother(NM, basis, 11, penalty).fit(NOISY).smooth(NOISY)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_dot_products_are_scikit_fdas_integrals():
    curves = their_smoother("bspline", 1e-5, return_basis=True).transform(FDataGrid(NOISY, T))
    ours = BasisSmoother(NM, "bspline", 11, 1e-5).fit_transform(NOISY)
    np.testing.assert_allclose(ours @ ours.T, inner_product_matrix(curves), atol=1e-7)


def test_gcv_follows_from_scikit_fdas_hat_matrix():
    smoother = BasisSmoother(NM, "bspline", 11).fit(NOISY)
    hat = their_smoother("bspline", smoother.penalty_).hat_matrix()
    expected = np.mean((NOISY - NOISY @ hat.T) ** 2) / (1 - np.trace(hat) / len(NM)) ** 2
    assert smoother.gcv_.min() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("basis", THEIR_BASES)
def test_gcv_chooses_a_penalty_that_removes_noise_and_keeps_both_ends(basis):
    smoother = BasisSmoother(NM, basis).fit(NOISY)
    error = smoother.smooth(NOISY) - CLEAN
    assert PENALTIES[0] < smoother.penalty_ < PENALTIES[-1]
    assert error.std() < 0.7 * (NOISY - CLEAN).std()
    assert np.abs(error[:, [0, -1]]).max() < 0.03


def test_fourier_roughness_over_one_period_is_diagonal():
    root = gram_root(Fourier(7, period=1), 2)
    expected = np.diag((2 * np.pi * np.array([0, 1, 1, 2, 2, 3, 3])) ** 4)
    np.testing.assert_allclose(root.T @ root, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("smoother", "message"),
    [
        (BasisSmoother(NM[:5]), "5 wavelengths for 31 bands"),
        (BasisSmoother(NM, "wavelet"), "no basis 'wavelet'"),
        (BasisSmoother(NM, n_basis=3), "at least 4 functions"),
    ],
)
def test_bad_settings_are_named(smoother, message):
    with pytest.raises(BadInput, match=message):
        smoother.fit(NOISY)
