"""Finding pieces: outlines on each ground, sizes in scans, and stone that must stay whole.

Scenes and scans are simulated. With --data their stone is cut from dealers' swatches, from slabs
of machado-o/ARIA and from marble tiles of Sidiropoulos et al. (D-DOM). Times are CPU time.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from time import process_time

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from slabtrace_models.data.images import decode_image, image_files
from slabtrace_models.segmentation.polygons import area
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_models.segmentation.size import largest_rectangle, measure
from tests.support import scenes
from tests.support.scenes import GROUNDS, LAYOUTS, SHAPES, SIZE, jpeg, overlap

FOUND_OVERLAP, EXTRA_OVERLAP = 0.9, 0.5
SCAN_SIZE = (1600, 1100)


def outlines(rng, stones, rounds):
    counts, seconds = defaultdict(Counter), []
    for ground, draw in GROUNDS.items():
        for layout in LAYOUTS * rounds:
            some = [stones[n] for n in rng.integers(len(stones), size=2)]
            photo, laid = scenes.random_scene(rng, draw(rng, SIZE), some, layout)
            data, start = jpeg(photo), process_time()
            pieces = [piece for piece in read_scene(data).pieces if not piece.fills_frame]
            seconds.append(process_time() - start)
            table = np.reshape([overlap(a, b, SIZE) for a in laid for b in pieces], (len(laid), -1))
            for name in (ground, layout, "all"):
                counts[name].update(
                    pieces=len(laid),
                    found=int(np.sum(table.max(axis=1, initial=0) > FOUND_OVERLAP)),
                    extra=int(np.sum(table.max(axis=0) < EXTRA_OVERLAP)),
                )
        for _ in range(2 * rounds):
            refused = not read_scene(jpeg(scenes.photograph(draw(rng, SIZE), rng))).pieces
            for name in (ground, "all"):
                counts[name].update(empty=1, no_stone=int(refused))
    for name in dict.fromkeys([*GROUNDS, *LAYOUTS, "all"]):
        print(f"{name}: {dict(counts[name])}")
    print(f"{1000 * np.median(seconds):.0f} ms a scene (median)")


def scans(rng, stones, count):
    """On a belt, or on a scanner's plain black or white."""
    errors = []
    for number in range(count):
        plain = np.full((*SCAN_SIZE[::-1], 3), rng.choice([8, 245]), np.float32)
        ground = scenes.belt(rng, SCAN_SIZE) if number % 2 else plain
        stone = cv2.resize(stones[rng.integers(len(stones))], (900, int(rng.uniform(400, 600))))
        rings = scenes.shape(SHAPES[number % len(SHAPES)], rng)
        place = {"share": rng.uniform(0.45, 1.1), "degrees": rng.uniform(-5, 5)}
        laid = scenes.lay(ground, stone, *rings, **place)
        pieces = read_scene(jpeg(scenes.photograph(ground, rng))).pieces
        if len(pieces) == 1 and (found := measure(pieces[0], 1)):
            true_area = area(laid.outline) - sum(map(area, laid.holes))
            true_sides = sorted(cv2.minAreaRect(laid.outline.astype(np.float32))[1], reverse=True)
            usable = np.prod(found.usable_mm) / np.prod(largest_rectangle(*laid))
            ratios = [
                *np.divide(found.size_mm, true_sides),
                found.area_m2 * 1e6 / true_area,
                usable,
            ]
            errors.append(np.abs(np.subtract(ratios, 1)))
    print(f"Scans: {len(errors)} of {count} measured")
    for name, column in zip(
        ("length", "width", "area", "rectangle"), np.transpose(errors), strict=True
    ):
        spread = f"median {np.median(column):.2%}, worst {column.max():.2%}"
        print(f"  {name}: {np.count_nonzero(column < 0.01)} within 1%, {spread}")


def whole_frames(files):
    counts, seconds = Counter(), []
    for path in files:
        data, start = path.read_bytes(), process_time()
        scene = read_scene(data)
        seconds.append(process_time() - start)
        counts.update(whole=any(p.fills_frame for p in scene.pieces), advice=bool(scene.advice))
    print(f"{len(files)} photos of stone alone: {dict(counts)}, {1000 * np.median(seconds):.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds swatches/, slabs/ and marble-tiles/")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--only", choices=["outlines", "scans", "whole"])
    options = parser.parse_args()
    cv2.setNumThreads(1)
    rng, files = np.random.default_rng(options.seed), []
    if options.data:
        files = image_files(options.data / "swatches") + image_files(options.data / "slabs")
        files += image_files(options.data / "marble-tiles")[1::12]
    stones = [decode_image(path.read_bytes(), 900) for path in files]
    stones = stones or [scenes.granite(rng) for _ in range(20)]
    with threadpool_limits(1):
        if options.only in (None, "outlines"):
            outlines(np.random.default_rng([options.seed, 1]), stones, options.rounds)
        if options.only in (None, "scans"):
            scans(np.random.default_rng([options.seed, 2]), stones, 20 * options.rounds)
        if options.only in (None, "whole") and files:
            whole_frames(files)


if __name__ == "__main__":
    main()
