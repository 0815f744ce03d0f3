"""Errors and speed of the spectral methods, beside scikit-fda with scikit-learn's SVC.

    python benchmarks/spectra.py [--data DIR] [--quick] [--only errors|grids|paper|speed]

DIR holds spectra/materials.csv (Han et al. 2024), leaves.csv (nelsopet/Tree_Spectral_Library),
cards.csv (neo-jayfeather/spectrophotometer-mst) and building.csv (KLUM, Ilehag et al. 2019).
Without it, the spectra are simulated. Times are processor time on one thread.
"""

import argparse
import time
import timeit
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from slabtrace_edge.simulator.examples import examples as simulate
from slabtrace_models.evaluation.protocols import Split, as_in_paper, by_specimen
from slabtrace_models.evaluation.run import evaluate
from slabtrace_models.evaluation.scores import score
from slabtrace_models.inference.fusion import fuse
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.spectra.kernels import Kernel
from slabtrace_models.spectra.paper import FunctionalSVM
from slabtrace_models.spectra.smoothing import BasisSmoother
from slabtrace_models.training.fit import rank, train

SETS = ("materials", "leaves", "cards", "building")
REGRESSIONS = ("linear-regression", "linear-regression-columns")


def load(folder):
    if folder:
        return {name: load_dataset([folder / "spectra" / f"{name}.csv"]).examples for name in SETS}
    spectra = simulate(seeds=range(3), slab_photos=0, piece_photos=0, finishes=["polished"])
    return {"simulated": list(spectra)}


def table(examples):
    return np.array([e.sample.reflectance for e in examples]), [e.variety for e in examples]


def evaluated(protocol, method):
    return evaluate(protocol, [method], lambda *progress: None)


def error(splits, method):
    """Of the ranking alone, which needs no calibration."""
    wrong = []
    for training, tested in splits:
        if method == "plain SVM":
            svm = make_pipeline(MinMaxScaler(), SVC(C=100, kernel=Kernel("puk")))
            names = svm.fit(*table(training)).predict(table(tested)[0])
        else:
            varieties, scores = rank(training, [example.sample for example in tested], method)
            names = np.array(varieties)[scores.argmax(axis=1)]
        wrong += [name != example.variety for name, example in zip(names, tested, strict=True)]
    return np.mean(wrong)


def verdicts(trials):
    named = [trial.right for trial in trials if trial.identified]
    scores = score(trials)
    return (
        f"auto errs on {1 - scores.accuracy:.1%}, identifies {len(named) / len(trials):.1%} "
        f"({sum(named)} of {len(named)} right), rules out the truth on {scores.ruled_out:.1%}"
    )


def report_errors(sets, quick):
    others = ["plain SVM"] if quick else ["plain SVM", "puk-svm", *REGRESSIONS]
    for name, examples in sets.items():
        protocol = by_specimen(examples)
        seconds = timeit.timeit(partial(train, examples), number=1, timer=time.process_time)
        print(f"{name}: {verdicts(evaluated(protocol, 'auto').trials)}, trains in {seconds:.1f} s")
        print("   ", ", ".join(f"{each} {error(protocol.splits, each):.1%}" for each in others))


def report_grids(sets, quick):
    """Tested on every other band, by a model of all bands and by a model of those in between."""

    def thinned(examples, start):
        count = len(examples[0].sample.reflectance)
        kept = range(1, count - 1, 2) if start else sorted({*range(0, count, 2), count - 1})

        def thin(curve):
            nm, values = np.take([curve.wavelengths_nm, curve.reflectance], kept, axis=1)
            return replace(curve, wavelengths_nm=nm, reflectance=values)

        return [replace(example, sample=thin(example.sample)) for example in examples]

    for name, examples in sets.items():
        protocol = by_specimen(examples)
        for title in ("coarser",) if quick else ("coarser", "offset"):
            splits = [
                Split(training if title == "coarser" else thinned(training, 1), thinned(tested, 0))
                for training, tested in protocol.splits
            ]
            trials = evaluated(replace(protocol, splits=splits), "auto").trials
            print(
                f"{name}, {title} grid: {verdicts(trials)}; cubic only {error(splits, 'auto'):.1%}"
            )


def report_paper(sets, quick):
    name, examples = next(iter(sets.items()))
    for method in REGRESSIONS if quick else ("puk-svm", *REGRESSIONS):
        runs = [
            evaluated(as_in_paper(examples, seed), method) for seed in range(1 if quick else 10)
        ]
        folds = [not trial.right for run in runs for trial in run.trials]
        kept = [not trial.right for run in runs for trial in run.validation]
        print(
            f"{name}, the paper's protocol: {method} errs on {np.mean(folds):.2%} in ten folds, "
            f"and on {sum(kept)} of {len(kept)} kept for validation"
        )


def microseconds(work, repeats):
    return (
        min(timeit.repeat(work, number=repeats, repeat=5, timer=time.process_time)) / repeats * 1e6
    )


def rivals(nm, X, labels, svm):
    """The same smoothing, inner product and kernel from scikit-fda and scikit-learn.

    There is no penalty, since scikit-fda would compute its matrix anew for every call.
    """
    from skfda import FDataGrid
    from skfda.preprocessing.smoothing import BasisSmoother as Smoother
    from skfda.representation.basis import BSplineBasis

    t = (nm - nm[0]) / (nm[-1] - nm[0])
    basis = BSplineBasis((0, 1), n_basis=svm.smoother.n_basis)
    smoother = Smoother(basis, return_basis=True).fit(FDataGrid(X, t))
    root = np.linalg.cholesky(basis.gram_matrix())

    def coordinates(rows):
        return smoother.transform(FDataGrid(rows, t)).coefficients @ root

    training, matrix = coordinates(X), coordinates(np.eye(len(nm)))
    variance = training.var(axis=0).sum()

    def puk(rows):
        return 1 / (1 + 4 * euclidean_distances(rows, training, squared=True) / variance)

    svc = SVC(C=svm.C, kernel="precomputed").fit(puk(training), labels)
    return {
        "scikit-fda": lambda rows: svc.predict(puk(coordinates(rows))),
        "its matrix, kept": lambda rows: svc.predict(puk(rows @ matrix)),
    }


def report_speed(sets, quick):
    training, tested = by_specimen(next(iter(sets.values()))).splits[0]
    nm, new = np.array(training[0].sample.wavelengths_nm), table(tested)[0]
    svm = FunctionalSVM(BasisSmoother(nm, "bspline", 23, penalty=0)).fit(*table(training))
    others = rivals(nm, *table(training), svm)
    same = np.all([svm.predict(new) == other(new) for other in others.values()], axis=0)
    print(f"The same answers: {same.sum()} of {len(new)}")
    for size in (1, 100, 1000) if quick else (1, 100, 1000, 10_000):
        rows, repeats = np.resize(new, (size, len(nm))), max(1, 200 // size)
        ours = microseconds(partial(svm.predict, rows), repeats * 3) / size
        line = f"PUK SVM, {size:6} at once: {ours:5.1f} µs a reading"
        for name, other in others.items():
            theirs = microseconds(partial(other, rows), repeats) / size
            line += f"; {name} {theirs:5.1f} µs ({theirs / ours:.1f}x)"
        print(line)
    model, curves = train(training), [example.sample for example in tested]
    one = microseconds(partial(model.score_curves, curves[:1]), 100)
    batch = microseconds(partial(model.score_curves, curves), 3) / len(curves)
    fused = microseconds(partial(fuse, model.card, model.score_curves(curves)[:10], []), 300)
    print(f"auto: {one:.0f} µs for one, {batch:.1f} µs each in a batch; fusing ten {fused:.0f} µs")


REPORTS = {
    "errors": report_errors,
    "grids": report_grids,
    "paper": report_paper,
    "speed": report_speed,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=REPORTS)
    options = parser.parse_args()
    sets = load(options.data)
    with threadpool_limits(1):
        for name in [options.only] if options.only else REPORTS:
            REPORTS[name](sets, options.quick)
