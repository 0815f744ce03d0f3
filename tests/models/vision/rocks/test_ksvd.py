import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from slabtrace_models.vision.rocks.ksvd import ksvd, residuals


def random_atoms(random, count, length):
    atoms = random.standard_normal((count, length))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 6))
def test_batch_omp_leaves_what_scikit_learns_omp_leaves(seed, sparsity):
    random = np.random.default_rng(seed)
    atoms, signals = random_atoms(random, 25, 16), random.standard_normal((20, 16))
    theirs = signals - orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=sparsity).T @ atoms
    np.testing.assert_allclose(residuals(signals, atoms, sparsity), theirs, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_ksvd_recovers_a_planted_dictionary(seed):
    random = np.random.default_rng(seed)
    planted = random_atoms(random, 25, 64)
    chosen = random.random((1500, 25)).argsort(axis=1)[:, :3]
    signals = np.einsum("nk,nkd->nd", random.standard_normal((1500, 3)), planted[chosen])
    learnt = ksvd(signals + random.normal(0, 0.01, signals.shape), iterations=60)
    assert abs(planted @ learnt.dictionary.T).max(axis=1).min() > 0.99
    assert learnt.rms_error < 0.011


def test_a_tolerance_stops_early_at_nearly_the_same_error():
    signals = np.random.default_rng(0).standard_normal((400, 16)).cumsum(axis=1)
    early, late = ksvd(signals, tolerance=0.003), ksvd(signals, iterations=100)
    assert early.iterations < 50
    assert late.rms_error <= early.rms_error < 1.1 * late.rms_error
    left = residuals(signals, early.dictionary, 3)
    assert np.sqrt(np.mean(left**2)) == pytest.approx(early.rms_error)


@pytest.mark.parametrize("signals", [np.zeros((40, 8)), np.ones((40, 8)), np.eye(8)[:2]])
def test_flat_or_few_signals_are_coded_exactly(signals):
    learnt = ksvd(signals.astype(np.float32), iterations=5)
    assert learnt.rms_error < 1e-4
    np.testing.assert_allclose(np.linalg.norm(learnt.dictionary, axis=1), 1, rtol=1e-5)


def test_signals_that_share_a_large_mean_do_not_stall_it():
    signals = 4 + 0.2 * np.random.default_rng(0).standard_normal((600, 64)).cumsum(axis=1)
    errors = [ksvd(signals, iterations=9, seed=seed).rms_error for seed in range(3)]
    assert np.mean(errors) < 0.224  # 0.228 from random signals as they are
