"""The default image method: accuracy, verdicts, strangers, angles and speed against scikit-image.

Data: gems from Chow and Reyes-Aldasoro (hybchow/gems), rocks from Nosofsky et al.
(b-dickson/ChatGPT-Categorization), swatches from 15 stone dealers' web sites, slabs from
machado-o/ARIA and marble-tiles from Sidiropoulos et al. (D-DOM). Without --data, simulated granite.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from statistics import fmean, median
from time import process_time
from unittest.mock import patch

import cv2
import numpy as np
from plain_gem_path import plain_forest, plain_verdict
from threadpoolctl import threadpool_limits

from slabtrace_edge.simulator.examples import examples as simulated_examples
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.backbones import dinov2
from slabtrace_models.data.images import decode_image, image_files
from slabtrace_models.data.samples import Example, Picture
from slabtrace_models.evaluation import protocols
from slabtrace_models.evaluation.run import evaluate
from slabtrace_models.evaluation.scores import score
from slabtrace_models.inference.identification import verdict_on
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.training.fit import train

BELT_LEVEL = 40


def simulated(quick):
    varieties = NAMES[:5] if quick else NAMES
    blocks = range(3 if quick else 9)
    return list(simulated_examples(varieties, blocks, readings=0, finishes=["polished"]))


def data_sets(data, quick):
    """Each set's protocol: the paper's split for gems, else three folds of whole specimens."""
    if not data:
        return {"simulated": protocols.by_specimen(simulated(quick))}

    def load(name):
        return load_dataset([data / name]).examples

    sets = {"swatches": protocols.by_specimen(load("swatches"))}
    if not quick:
        sets["rocks"] = protocols.by_specimen(load("rocks"))
        sets["gems"] = protocols.on_test_data(load("gems/train"), load("gems/test"))
    return sets


def verdict(model, picture):
    return verdict_on(model, [(picture, *model.score_pictures([picture]))])


def strangers_named(split, first):
    """The share identified among all images of every fifth variety, left out of training."""
    left_out = set(sorted({example.variety for example in split.training})[first::5])
    model = train([example for example in split.training if example.variety not in left_out])
    strangers = [one for one in split.training + split.test if one.variety in left_out]
    return fmean(verdict(model, one.sample).status == "identified" for one in strangers)


def accuracy(data, quick):
    print("Set        Tested Accuracy (95% interval)  Top-5 Identified  Right | Strangers named")
    for name, protocol in data_sets(data, quick).items():
        scores = score(evaluate(protocol, ["auto"], lambda *_: None).trials)
        splits = protocol.splits
        named = [strangers_named(splits[n % len(splits)], n) for n in range(1 if quick else 5)]
        low, high = scores.error_interval
        print(
            f"{name:10}{scores.tested:7} {scores.accuracy:8.1%} ({1 - high:.1%}-{1 - low:.1%}) "
            f"{scores.top5:7.1%} {scores.identified:10.1%} {scores.identified_right or 0:6.1%} |",
            *(f"{share:.1%}" for share in named),
            flush=True,
        )


def as_picture(rgb):
    return Picture(
        cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
    )


def on_belt(rgb, degrees):
    height, width = rgb.shape[:2]
    side = round(1.05 * np.hypot(height, width))
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    turn[:, 2] += (side - width) / 2, (side - height) / 2
    return cv2.warpAffine(rgb, turn, (side, side), None, cv2.INTER_CUBIC, 0, [BELT_LEVEL] * 3)


def slab_scans(data, quick):
    if data:
        paths = image_files(data / "slabs")[: 5 if quick else None]
        return {path.stem: path.read_bytes() for path in paths}
    return {one.variety: one.sample.read() for one in simulated(quick)[::2]}


def angles(data, quick):
    """Trained on four upright parts of each slab's left half, and shown its right half."""
    taught, halves = [], {}
    for variety, scan in slab_scans(data, quick).items():
        left, halves[variety] = np.array_split(decode_image(scan), 2, axis=1)
        parts = [part for row in np.array_split(left, 2) for part in np.array_split(row, 2, axis=1)]
        taught += [Example(as_picture(part), variety, str(n)) for n, part in enumerate(parts)]
    model = train(taught)
    ways = {"upright": np.asarray, "a quarter turn": np.rot90}
    for degrees in (30,) if quick else (0, 10, 30, 45, 110):
        ways[f"on a belt at {degrees} degrees"] = partial(on_belt, degrees=degrees)
    print(f"{len(halves)} slabs{'':18} Best is right  Identified  Misidentified")
    for name, way in ways.items():
        said = {variety: verdict(model, as_picture(way(half))) for variety, half in halves.items()}
        right = [one.best == variety for variety, one in said.items()]
        named = [one.status == "identified" for one in said.values()]
        wrong = sum(n and not r for n, r in zip(named, right, strict=True))
        print(f"{name:26}{sum(right):14}{sum(named):12}{wrong:15}", flush=True)


def seconds(work):
    started = process_time()
    work()
    return process_time() - started


def speed(data, quick):
    """From a file to a verdict, with no feature cache."""
    model = train(simulated(quick=True))
    ways = [
        partial(plain_verdict, forest=plain_forest()),
        lambda path: verdict(model, Picture(path.read_bytes())),
    ]
    print(f"{'Median ms':18} scikit-image   auto   Share")
    with tempfile.TemporaryDirectory() as folder:
        for name, paths in frames_to_time(data, Path(folder)).items():
            with patch.dict(os.environ, SLABTRACE_FEATURE_CACHE_MB="0"):
                ways[1](paths[0])
                times = [
                    [seconds(partial(way, path)) for way in ways]
                    for path in paths[: 3 if quick else 14]
                ]
            plain, ours = (1000 * median(column) for column in zip(*times, strict=True))
            print(f"{name:18}{plain:13.0f}{ours:7.0f}{ours / plain:8.2f}", flush=True)


def frames_to_time(data, folder):
    frames = {name: image_files(data / name) for name in ("slabs", "marble-tiles") if data}
    for number, example in enumerate(simulated(quick=True)[:12]):
        path = folder / f"{number}.jpg"
        path.write_bytes(example.sample.read())
        frames.setdefault("simulated " + ("slabs", "pieces")[number % 2], []).append(path)
    if data:
        mosaic = np.tile(decode_image(frames["slabs"][0].read_bytes()), (4, 3, 1))
        frames["12 slabs in one"] = [folder / "large.jpg"]
        frames["12 slabs in one"][0].write_bytes(as_picture(mosaic).read())
    return frames


def reference(data, quick):
    """Our DINOv2 graph against what the transformers library gave for the same pixels."""
    if not data:
        print("skipped: it needs --data")
        return
    expected = np.load(data / "reference" / "dinov2-small.npz")
    tokens = dinov2.layer_tokens(expected["rgb"][None])
    ours = {
        "patch_mean_by_layer": np.stack([layer[0, 1:].mean(axis=0) for layer in tokens[:-1]]),
        "final_cls": tokens[-1][0, 0],
    }
    for name, values in ours.items():
        error = np.abs(values - expected[name]).max()
        print(f"{name}: largest difference {error:.1e}, in values up to {abs(values).max():.1f}")


PARTS = {"reference": reference, "speed": speed, "angles": angles, "accuracy": accuracy}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds the sets above, and reference")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=PARTS, action="append")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    for name in options.only or PARTS:
        print(f"\n{name}")
        with threadpool_limits(1):
            PARTS[name](options.data, options.quick)


if __name__ == "__main__":
    main()
