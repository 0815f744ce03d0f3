"""The gemstone and rock papers: accuracy, and speed against scikit-image and scikit-learn.

Data: gems from Chow and Reyes-Aldasoro (hybchow/gems), rocks from Nosofsky et al.
(b-dickson/ChatGPT-Categorization), marble-tiles from Sidiropoulos et al. (D-DOM), and slabs from
machado-o/ARIA. Without --data, simulated stone stands in for all four.
"""

import argparse
import os
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from plain_gem_path import plain_forest, plain_verdict
from sklearn.decomposition import DictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.data.images import decode_image, image_files
from slabtrace_models.data.samples import Picture
from slabtrace_models.evaluation import protocols
from slabtrace_models.evaluation.comparison import tables
from slabtrace_models.evaluation.comparison.run import score_method
from slabtrace_models.inference.identification import verdict_on
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.training.fit import train
from slabtrace_models.vision.gems.features import gem_features
from slabtrace_models.vision.rocks.ksvd import ksvd, residuals
from slabtrace_models.vision.rocks.variants import VARIANTS, variant_patches

# The paper's Table 2, with the feature set where its Table 4 gives it away by the timings.
# For Naive Bayes and the tree it is the best of three small sets on folds of the training photos.
GEM_METHODS = [
    "gem-paper",
    "gem:rgb8+lbp8r1:forest",
    "gem:rgb4+rgb8+lbp8r1+lbp24r3:logistic",
    "gem:rgb8+lbp24r1:svm",
    "gem:rgb4+lbp8r1:bayes",
    "gem:rgb8+lbp8r1:lda",
    "gem:rgb8+lbp8r1:knn",
    "gem:lab-kmeans:tree",
    "gem-resnet18",
    "gem-resnet50",
]
ROCK_METHODS = [
    f"{rule}{variant}"
    for rule in ("rock-paper", "rock-dictionary")
    for variant in ("", *(f":{name}" for name in VARIANTS))
]


def seconds(work):
    started = process_time()
    result = work()
    return process_time() - started, result


def gem_accuracy(data, quick):
    parts = [load_dataset([data / "gems" / part]).examples for part in ("train", "test")]
    print(tables.heading(40))
    for method in GEM_METHODS[:1] if quick else GEM_METHODS:
        result = score_method(method, protocols.on_test_data(*parts), {}, lambda *_: None)
        print(tables.row(result, 40), flush=True)


def rock_accuracy(data, quick):
    protocol = protocols.by_specimen(load_dataset([data / "rocks"]).examples)
    print(f"{'Method':28} Plain  Top-5 | Accuracy Sensitivity Specificity Error | by family, plain")
    for method in ["rock-paper", "rock-dictionary"] if quick else ROCK_METHODS:
        result = score_method(method, protocol, {}, lambda *_: None)
        mean = result.measures
        families = [f"{f.name} {f.plain_accuracy:.1%} ({f.accuracy:.1%})" for f in result.families]
        print(
            f"{method:28}{result.accuracy:6.1%} {result.top5:6.1%} | {mean.accuracy:8.1%} "
            f"{mean.sensitivity:11.1%} {mean.specificity:11.1%} {mean.error_rate:5.1%} |",
            *families,
            flush=True,
        )


def gem_speed(data, quick):
    """From a file to a verdict, with no feature cache, by a model of 16 varieties."""
    gems = load_dataset([data / "gems" / "train"]).examples
    varieties = sorted({gem.variety for gem in gems})[:16]
    model = train([gem for gem in gems if gem.variety in varieties], "gem-paper")
    forest = plain_forest(len(varieties))

    def shipped(path):
        picture = Picture(path.read_bytes())
        return verdict_on(model, [(picture, *model.score_pictures([picture]))])

    def same_steps(path, channel):
        """A slab that fills the frame is spared the morphology as shipped, but not here."""
        features = gem_features(decode_image(path.read_bytes()), channel=channel)
        return model.frames.ranker.scores_and_novelty(features[None])

    print(f"{'Median ms':26} scikit-image   same steps        gem-paper")
    os.environ["SLABTRACE_FEATURE_CACHE_MB"] = "0"
    for folder in ("marble-tiles", "slabs", "gems/test"):
        paths = image_files(data / folder)
        paths = paths[:: max(1, len(paths) // 14)][: 3 if quick else 14]
        for channel in ("saturation", "grey"):
            ways = [
                partial(plain_verdict, forest=forest, channel=channel),
                partial(same_steps, channel=channel),
                shipped,
            ]
            times = [[seconds(partial(way, path))[0] for way in ways] for path in paths]
            plain, *ours = (1000 * median(column) for column in zip(*times, strict=True))
            cells = (f"{ms:8.1f} ({plain / ms:4.1f}x)" for ms in ours)
            print(f"{folder + ', ' + channel:26}{plain:12.0f}", *cells, flush=True)
    del os.environ["SLABTRACE_FEATURE_CACHE_MB"]


def ksvd_speed(data, quick):
    """To the error that DictionaryLearning reaches, with both dictionaries coded by 3-atom OMP.

    Each row is the setting of DictionaryLearning against which K-SVD fares worst.
    """
    paths = image_files(data / "rocks")[-10:]
    patches = [variant_patches(decode_image(path.read_bytes())) for path in paths]
    cases = {name: patches[0][name] for name in VARIANTS}
    if not quick:
        cases["dct, 10 photos"] = np.vstack([each["dct"] for each in patches])
    print(f"{'Variant':16} Patches  Error  DictionaryLearning ms  K-SVD ms   Ratio")
    for name, signals in cases.items():
        signals = signals / np.sqrt(np.mean(np.sum(signals**2, axis=1)))  # so one alpha suits all
        rounds = (2,) if quick else (2, 10)
        races = [race(signals, alpha, count) for alpha in (0.1, 0.3) for count in rounds]
        error, theirs, ours = min(races, key=lambda each: each[1] / each[2])
        print(
            f"{name:16}{len(signals):8} {error:6.4f} {1000 * theirs:22.0f} {1000 * ours:9.1f} "
            f"{theirs / ours:6.0f}x",
            flush=True,
        )


def race(signals, alpha, rounds):
    """The error, and the seconds that each took to it. K-SVD's are infinite if it never did."""
    learner = DictionaryLearning(
        25, alpha=alpha, max_iter=rounds, fit_algorithm="cd", random_state=0
    )
    theirs, _ = seconds(partial(learner.fit, signals))
    atoms = learner.components_ / np.linalg.norm(learner.components_, axis=1, keepdims=True)
    error = np.sqrt(np.mean(residuals(signals, atoms, 3) ** 2))
    for iterations in (1, 2, 4, 8, 16, 32, 64, 128, 500):
        ours, learnt = seconds(partial(ksvd, signals, iterations=iterations))
        if learnt.rms_error <= error:
            return error, theirs, ours
    return error, theirs, np.inf


def simulate(data, quick):
    """Fills a folder as --data lays it out, with photos of whole slabs and of pieces."""
    for example in examples(NAMES[: 4 if quick else None], range(3), readings=0):
        whole = example.name.endswith("-0")
        part = "test" if example.specimen == "block 0" else "train"
        for folder in (f"gems/{part}", "rocks", "slabs" if whole else "marble-tiles"):
            path = data / folder / example.variety / example.specimen / f"{example.name}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(example.sample.read())
    return data


PARTS = {
    "ksvd-speed": ksvd_speed,
    "gem-speed": gem_speed,
    "gem-accuracy": gem_accuracy,
    "rock-accuracy": rock_accuracy,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds gems, rocks, marble-tiles and slabs")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    cv2.setNumThreads(1)
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        data = options.data or simulate(Path(scratch), options.quick)
        for name in options.only or PARTS:
            print(f"\n{name}" + ("" if options.data else ", on simulated stone"))
            PARTS[name](data, options.quick)


if __name__ == "__main__":
    main()
