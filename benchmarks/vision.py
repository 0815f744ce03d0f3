"""The image methods: framing, angles, and speed against scikit-image.

Data: slabs from machado-o/ARIA and marble-tiles from Sidiropoulos et al. (D-DOM). Without --data,
simulated granite.
"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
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
from slabtrace_models.inference.identification import verdict_on
from slabtrace_models.segmentation import scene
from slabtrace_models.training.fit import train

BELT_LEVEL = 40


def simulated(quick):
    varieties = NAMES[:5] if quick else NAMES
    blocks = range(3 if quick else 9)
    return list(simulated_examples(varieties, blocks, readings=0, finishes=["polished"]))


def verdict(model, picture):
    return verdict_on(model, [(picture, *model.score_pictures([picture]))])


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
    training, halves = [], {}
    for variety, scan in slab_scans(data, quick).items():
        left, halves[variety] = np.array_split(decode_image(scan), 2, axis=1)
        parts = [part for row in np.array_split(left, 2) for part in np.array_split(row, 2, axis=1)]
        training += [Example(as_picture(part), variety, str(n)) for n, part in enumerate(parts)]
    model = train(training, "fast" if quick else "auto")
    ways = {"upright": np.asarray, "a quarter turn": np.rot90}
    for degrees in (30,) if quick else (0, 10, 30, 45, 110):
        ways[f"on a belt at {degrees} degrees"] = partial(on_belt, degrees=degrees)
    print(f"{len(halves)} slabs{'':18} Best is right  Identified  Misidentified")
    for name, way in ways.items():
        verdicts = {
            variety: verdict(model, as_picture(way(half))) for variety, half in halves.items()
        }
        right = [one.best == variety for variety, one in verdicts.items()]
        named = [one.status == "identified" for one in verdicts.values()]
        wrong = sum(n and not r for n, r in zip(named, right, strict=True))
        print(f"{name:26}{sum(right):14}{sum(named):12}{wrong:15}", flush=True)


def seconds(work):
    """Without the segmentation that an earlier method left in memory."""
    scene._recent.clear()
    started = process_time()
    work()
    return process_time() - started


def speed(data, quick):
    """From a file to a verdict, with no feature cache."""
    few = list(simulated_examples(NAMES[:2], range(1), readings=0, finishes=["polished"]))
    models = [train(few, method) for method in ("fast", "fast" if quick else "auto")]
    ways = [
        partial(plain_verdict, forest=plain_forest()),
        *(lambda path, model=model: verdict(model, Picture(path.read_bytes())) for model in models),
    ]
    print(f"{'Median ms':18} scikit-image   fast   auto  auto/fast")
    with tempfile.TemporaryDirectory() as folder:
        for name, paths in frames_to_time(data, Path(folder)).items():
            with patch.dict(os.environ, SLABTRACE_FEATURE_CACHE_MB="0"):
                times = [
                    [seconds(partial(way, path)) for way in ways]
                    for path in paths[: 3 if quick else 5]
                ]
            plain, fast, auto = (1000 * median(column) for column in zip(*times, strict=True))
            print(f"{name:18}{plain:13.0f}{fast:7.0f}{auto:7.0f}{auto / fast:11.1f}", flush=True)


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


PARTS = {"reference": reference, "speed": speed, "angles": angles}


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
