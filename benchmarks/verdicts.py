"""Accuracy, names, shortlists and false alarms, over seeded deals of whole specimens into folds.

    python benchmarks/verdicts.py [--data DIR] [--quick] [--only SET] [--deals N] [--method NAME]

docs/benchmarks/verdicts.md credits the sets in DIR. Without it, the spectra are simulated.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np

from slabtrace_edge.simulator.examples import examples as simulate
from slabtrace_models.data.samples import Picture
from slabtrace_models.evaluation.protocols import (
    Protocol,
    Split,
    by_specimen,
    on_test_data,
)
from slabtrace_models.evaluation.run import evaluate
from slabtrace_models.evaluation.scores import score
from slabtrace_models.readers.datasets import load_dataset

SPECTRA = ("materials", "leaves", "cards", "building")
SETS = (*SPECTRA, "swatches", "rocks", "gems-paper", "gems")
STRANGER_FOLDS = 5


def dealt(examples, seed):
    """Three folds, with the specimens renamed at random."""
    names = [one.specimen or one.name for one in examples]
    old = sorted(set(names))
    new = dict(zip(old, np.random.default_rng(seed).permutation(old).tolist(), strict=True))
    pairs = zip(examples, names, strict=True)
    return by_specimen([replace(one, specimen=new[name]) for one, name in pairs]).splits


def splits_of(name, data, deals):
    def load(*paths):
        return load_dataset([data / path for path in paths]).examples

    if name == "gems-paper":
        return on_test_data(load("gems/train"), load("gems/test")).splits
    if name == "simulated":
        examples = list(simulate(seeds=range(6), slab_photos=0, piece_photos=0))
    elif name == "gems":
        examples = load("gems/train") + load("gems/test")
    else:
        examples = load(f"spectra/{name}.csv" if name in SPECTRA else name)
    return [split for seed in range(deals) for split in dealt(examples, seed)]


def without_varieties(split, first):
    """Trains without every fifth variety, and tests on all the images of those."""
    left_out = set(sorted({one.variety for one in split.training})[first::STRANGER_FOLDS])
    return Split(
        [one for one in split.training if one.variety not in left_out],
        [one for one in split.training + split.test if one.variety in left_out],
    )


def trials(splits, method):
    return evaluate(Protocol("deals", "", splits), [method], lambda *_: None).trials


def report(name, splits, method):
    scores, strangers = score(trials(splits, method)), ""
    if isinstance(splits[0].test[0].sample, Picture):
        rest = [without_varieties(splits[n % len(splits)], n) for n in range(STRANGER_FOLDS)]
        strangers = f"{fmean(trial.identified for trial in trials(rest, method)):10.1%}"
    print(
        f"{name:11}{scores.accuracy:9.1%}{scores.identified:7.1%}"
        f"{scores.identified_right or float('nan'):7.1%}{scores.shortlisted:13.1%}"
        f"{scores.shortlist_length:8.2f}{scores.ruled_out:11.2%}{strangers}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--quick", action="store_true", help="one deal, and spectra alone")
    parser.add_argument("--only", choices=SETS, action="append")
    parser.add_argument("--deals", type=int, default=10)
    parser.add_argument("--method", default="auto")
    options = parser.parse_args()
    names = options.only or (SPECTRA if options.quick else SETS)
    print("Set         Accuracy  Named  Right  Shortlisted  Length  Ruled out Strangers")
    for name in names if options.data else ["simulated"]:
        splits = splits_of(name, options.data, 1 if options.quick else options.deals)
        report(name, splits, options.method)


if __name__ == "__main__":
    main()
