"""Errors and speed of the spectral methods, beside scikit-fda with scikit-learn's SVC.

    python benchmarks/spectra.py [--data DIR] [--quick] [--only errors|paper|speed]

DIR holds spectra/materials.csv (Han et al. 2024), leaves.csv (nelsopet/Tree_Spectral_Library),
cards.csv (neo-jayfeather/spectrophotometer-mst) and building.csv (KLUM, Ilehag et al. 2019).
Without it, only speed is measured, on made-up spectra. Times are processor time on one thread.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from slabtrace_models.fusion import fuse
from slabtrace_models.readers import read_spectra
from slabtrace_models.samples import Curve, Example
from slabtrace_models.spectra.paper import FunctionalSVM
from slabtrace_models.spectra.smoothing import BasisSmoother
from slabtrace_models.training import rank, train

SETS = ("materials", "leaves", "cards", "building")


def load(folder, name):
    return [
        Example(Curve(list(s.wavelengths_nm), list(s.reflectance)), s.label, s.specimen)
        for s in read_spectra(folder / "spectra" / f"{name}.csv")
    ]


def made_up():
    random, nm = np.random.default_rng(0), np.arange(400.0, 701, 10)
    waves = np.cos(np.outer(np.arange(6), np.linspace(0, np.pi, len(nm))))
    examples = []
    for variety in range(9):
        own = 0.4 + random.normal(0, 0.02, 6) @ waves
        for specimen in range(3):
            stone = own + random.normal(0, 0.006, 6) @ waves
            for spot in random.normal(0, 0.01, (20, 6)) @ waves + random.normal(0, 0.001, (20, 31)):
                curve = Curve(nm.tolist(), (stone + spot).tolist())
                examples.append(Example(curve, f"variety {variety}", str(specimen)))
    return examples


def by_specimen(examples):
    """A specimen's fold is its rank by name within its class, modulo 3."""
    names = {e.variety: set() for e in examples}
    for example in examples:
        names[example.variety].add(example.specimen)
    folds = [sorted(names[e.variety]).index(e.specimen) % 3 for e in examples]
    for fold in range(3):
        yield (
            [e for e, own in zip(examples, folds, strict=True) if own != fold],
            [e for e, own in zip(examples, folds, strict=True) if own == fold],
        )


def one_of_each_class(examples, seeds):
    """The paper's protocol: one random reading a class is held out, and specimens are ignored."""
    readings = [replace(example, specimen=None) for example in examples]
    varieties = np.array([example.variety for example in examples])
    for seed in seeds:
        random = np.random.default_rng(seed)
        held = {random.choice(np.flatnonzero(varieties == name)) for name in np.unique(varieties)}
        yield [e for n, e in enumerate(readings) if n not in held], [readings[n] for n in held]


def random_tenths(examples, seeds):
    readings = [replace(example, specimen=None) for example in examples]
    for seed in seeds:
        folds = np.random.default_rng(seed).permutation(len(readings)) % 10
        for fold in range(10):
            yield (
                [readings[n] for n in np.flatnonzero(folds != fold)],
                [readings[n] for n in np.flatnonzero(folds == fold)],
            )


def error(splits, method):
    wrong = []
    for taught, tested in splits:
        varieties, scores = rank(taught, [example.sample for example in tested], method)
        wrong += [varieties[n] != e.variety for n, e in zip(scores.argmax(1), tested, strict=True)]
    return np.mean(wrong)


def report_errors(folder, quick):
    methods = (
        ["puk-svm"] if quick else ["puk-svm", "linear-regression", "linear-regression-columns"]
    )
    for name in SETS:
        examples, right, named, flagged = load(folder, name), [], [], []
        for taught, tested in by_specimen(examples):
            model = train(taught)
            scores = model.score_curves([example.sample for example in tested])
            for example, score in zip(tested, scores, strict=True):
                verdict = fuse(model.card, [score], [])
                right.append(verdict.best == example.variety)
                named.append(verdict.status == "identified")
                flagged.append(example.variety not in (verdict.plausible or [example.variety]))
        start = time.process_time()
        train(examples)
        seconds = time.process_time() - start
        sure = np.array(right)[named]
        print(
            f"{name:10} auto {1 - np.mean(right):.1%}, identified {np.mean(named):.1%} "
            f"({sure.sum()} of {len(sure)} right), truth ruled out {np.mean(flagged):.1%}, "
            f"trains in {seconds:.1f} s;",
            ", ".join(f"{method} {error(by_specimen(examples), method):.1%}" for method in methods),
        )


def report_paper(folder, quick):
    examples, seeds = load(folder, "materials"), range(1 if quick else 10)
    for method in ("puk-svm", "linear-regression", "linear-regression-columns"):
        print(
            f"materials  {method}: one reading a class held out "
            f"{error(one_of_each_class(examples, seeds), method):.2%}, "
            f"random 10-fold {error(random_tenths(examples, seeds), method):.2%}"
        )


def microseconds(work, repeats):
    best = np.inf
    for _ in range(5):
        start = time.process_time()
        for _ in range(repeats):
            work()
        best = min(best, time.process_time() - start)
    return best / repeats * 1e6


def with_scikit_fda(nm, X, labels, svm):
    """The same smoothing, inner product and kernel, as a user of the two libraries would write."""
    from skfda import FDataGrid
    from skfda.misc.operators import LinearDifferentialOperator
    from skfda.misc.regularization import L2Regularization
    from skfda.preprocessing.smoothing import BasisSmoother as Smoother
    from skfda.representation.basis import BSplineBasis

    t = (nm - nm[0]) / (nm[-1] - nm[0])
    basis = BSplineBasis((0, 1), n_basis=svm.smoother.n_basis)
    smoother = Smoother(
        basis,
        smoothing_parameter=svm.smoother.penalty,
        regularization=L2Regularization(LinearDifferentialOperator(2)),
        return_basis=True,
    ).fit(FDataGrid(X, t))
    root = np.linalg.cholesky(basis.gram_matrix())

    def coordinates(rows):
        return smoother.transform(FDataGrid(rows, t)).coefficients @ root

    taught = coordinates(X)
    variance = taught.var(axis=0).sum()

    def puk(rows):
        return 1 / (1 + 4 * euclidean_distances(rows, taught, squared=True) / variance)

    svc = SVC(C=svm.C, kernel="precomputed").fit(puk(taught), labels)
    return lambda rows: svc.predict(puk(coordinates(rows)))


def report_speed(examples, quick):
    taught, tested = next(by_specimen(examples))
    nm = np.array(taught[0].sample.wavelengths_nm)
    X, labels = np.array([e.sample.reflectance for e in taught]), [e.variety for e in taught]
    new = np.array([e.sample.reflectance for e in tested])
    svm = FunctionalSVM(BasisSmoother(nm, "bspline", 23, 1e-7)).fit(X, labels)
    theirs = with_scikit_fda(nm, X, labels, svm)
    print(f"same answers: {(svm.predict(new) == theirs(new)).sum()} of {len(new)}")
    for size in (1, 100, 1000) if quick else (1, 100, 1000, 10_000):
        rows, repeats = np.resize(new, (size, len(nm))), max(1, 100 // size)
        ours = microseconds(lambda rows=rows: svm.predict(rows), repeats * 3) / size
        other = microseconds(lambda rows=rows: theirs(rows), repeats) / size
        print(
            f"PUK SVM, {size:6} at once: {ours:6.1f} µs against {other:6.1f} µs, {other / ours:.1f}x"
        )
    model, curves = train(taught), [example.sample for example in tested]
    scores = model.score_curves(curves)[:12]
    print(
        f"auto: score_curves {microseconds(lambda: model.score_curves(curves[:1]), 50):.0f} µs for one, "
        f"{microseconds(lambda: model.score_curves(curves), 3) / len(curves):.1f} µs each in a batch; "
        f"fuse of 12 scores {microseconds(lambda: fuse(model.card, scores, []), 300):.0f} µs"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=["errors", "paper", "speed"])
    options = parser.parse_args()
    if options.data is None:
        print("No --data: errors are skipped, and speed is measured on made-up spectra.")
    if options.data and options.only in (None, "errors"):
        report_errors(options.data, options.quick)
    if options.data and options.only in (None, "paper"):
        report_paper(options.data, options.quick)
    if options.only in (None, "speed"):
        report_speed(load(options.data, "materials") if options.data else made_up(), options.quick)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
