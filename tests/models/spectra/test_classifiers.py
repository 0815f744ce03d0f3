import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from slabtrace_models.spectra.auto import KernelCommittee, choose_committee
from slabtrace_models.spectra.kernel_models import KERNEL_MODELS, closeness, onto_sphere
from slabtrace_models.spectra.kernels import Kernel
from slabtrace_models.spectra.paper import FunctionalLinearRegression, FunctionalSVM, embedding
from slabtrace_models.spectra.predictors import MAX_CENTRES
from slabtrace_models.spectra.smoothing import BasisSmoother
from slabtrace_models.spectra.views import view_features
from tests.support import quarry

X, Y, GROUPS = quarry.table(quarry.examples())
NEW, TRUTH, _ = quarry.table(quarry.examples(specimens=range(100, 120)))
SMOOTHER = BasisSmoother(penalty=1e-6)
NO_SPECTRA = {"check_classifiers_train": "its data are points in a plane, not spectra"}


@pytest.mark.parametrize(
    ("estimator", "excused"),
    [
        (SMOOTHER, {}),
        (FunctionalSVM(SMOOTHER), {}),
        (FunctionalLinearRegression(SMOOTHER, "columns"), {}),
        (KernelCommittee(KERNEL_MODELS[:1]), NO_SPECTRA),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learns_conventions_hold(estimator, excused):
    results = check_estimator(estimator, expected_failed_checks=excused, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_grid_search_reaches_the_smoothers_settings():
    grid = {"smoother__penalty": [1e3, 1e-6]}
    search = GridSearchCV(FunctionalSVM(SMOOTHER), grid, cv=GroupKFold(3)).fit(X, Y, groups=GROUPS)
    assert search.best_params_ == {"smoother__penalty": 1e-6}


@pytest.mark.parametrize("omega", [0.5, 1, 3])
def test_puk_is_pearson_vii(omega):
    distances = np.linalg.norm(X[:5, None] - NEW[:7], axis=2)
    expected = 1 / (1 + (2 * distances * np.sqrt(2 ** (1 / omega) - 1) / 0.1) ** 2) ** omega
    np.testing.assert_allclose(Kernel("puk", 0.1, omega)(X[:5], NEW[:7]), expected)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [
        ("puk", {"kernel": Kernel("puk", 1, 2)}),
        ("gaussian", {"kernel": "rbf", "gamma": 4 * np.log(2)}),
        ("polynomial", {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}),
        ("linear", {"kernel": "linear"}),
    ],
)
def test_the_svm_answers_as_scikit_learns_does(kernel, theirs, classes):
    rows = np.isin(Y, quarry.VARIETIES[:classes])
    embed = embedding(SMOOTHER, X[rows])
    anywhere = np.vstack([NEW, (NEW + NEW[::-1] + np.roll(NEW, 80, axis=0)) / 3])
    expected = SVC(C=1, **theirs).fit(embed(X[rows]), Y[rows]).predict(embed(anywhere))
    ours = FunctionalSVM(SMOOTHER, kernel, C=1, omega=2).fit(X[rows], Y[rows])
    assert ours.predict(anywhere).tolist() == expected.tolist()


def test_the_published_regression_rounds_the_class_number():
    embed, (names, numbers) = embedding(SMOOTHER, X), np.unique(Y, return_inverse=True)
    line = LinearRegression(tol=1e-10).fit(embed(X), numbers).predict(embed(NEW))
    ours = FunctionalLinearRegression(SMOOTHER).fit(X, Y).predict(NEW)
    assert ours.tolist() == names[line.round().clip(0, 3).astype(int)].tolist()


def chosen(X, names, groups):
    labels, specimens = (np.unique(each, return_inverse=True)[1] for each in (names, groups))
    return choose_committee(X, labels, specimens).fit(X, names, specimens)


def test_auto_beats_the_svm_where_specimens_differ_in_brightness():
    rng = np.random.default_rng(0)
    training = X * rng.lognormal(0, 0.15, len(X) // 4).repeat(4)[:, None]
    new = NEW * rng.lognormal(0, 0.15, (len(NEW), 1))
    error = 1 - chosen(training, Y, GROUPS).score(new, TRUTH)
    assert error < 0.1
    assert error < 1 - FunctionalSVM().fit(training, Y).score(new, TRUTH)


@pytest.mark.parametrize("bands", [2, 3, 7, 400])
def test_auto_works_on_any_number_of_bands(bands):
    def resampled(rows):
        return np.array([np.interp(np.linspace(400, 600, bands), quarry.GRID, r) for r in rows])

    far = np.isin(TRUTH, ["Clay", "Dune"])
    assert chosen(resampled(X), Y, GROUPS).score(resampled(NEW[far]), TRUTH[far]) == 1


@pytest.mark.parametrize("specs", [KERNEL_MODELS, *([spec] for spec in KERNEL_MODELS)])
def test_the_compiled_committee_scores_as_its_members_were_fitted(specs):
    def vote(member):
        points = onto_sphere(member.embed(view_features(NEW @ member.bands, member.views)))
        return member.vote(closeness(points, member.centres, member.width))

    committee = KernelCommittee(specs).fit(X, Y, GROUPS).predictor_
    expected = np.arcsinh(np.mean(list(map(vote, committee.members)), axis=0) / 0.15)
    np.testing.assert_allclose(committee(NEW), expected, atol=1e-8)
    np.testing.assert_allclose(committee(NEW[:1]), expected[:1], atol=1e-8)


def test_auto_keeps_a_bounded_number_of_readings():
    many, names, groups = quarry.table(quarry.examples(specimens=range(50)))
    committee = KernelCommittee().fit(many, names, groups)
    assert {len(member.centres) for member in committee.predictor_.members} == {MAX_CENTRES}
    assert committee.score(NEW, TRUTH) > 0.9
