"""Photos of pieces on a floor or pallet, end to end: slab and variety, beside the SIFT recipe.

A folder of scenes holds scenes/*.jpg, train/<slab>/*.jpg and truth.json, which gives each scene's
`pieces`, each with its `slab` and `outline`. Every slab is a variety of its own. Without folders,
simulated granite is laid on simulated grounds. Times are CPU time on one thread, from the JPEG.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from sift_recipe import SiftRecipe
from threadpoolctl import threadpool_limits

from slabtrace_models.data.images import image_files
from slabtrace_models.data.samples import Picture
from slabtrace_models.fingerprints.folder import FolderGallery
from slabtrace_models.inference.identification import piece_verdicts
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.segmentation.scene import read_scene
from slabtrace_models.training.fit import train
from tests.support import scenes
from tests.support.scenes import Laid, jpeg, overlap

MIN_OVERLAP = 0.5
GROUPS = {0: "empty", 1: "one piece"}


def simulate(folder):
    rng, truth = np.random.default_rng(0), {}
    for name in ("slabs", "scenes"):
        (folder / name).mkdir()
    for number in range(5):
        name, slab = f"stone{number}", scenes.granite(rng, (1200, 750))
        (folder / "slabs" / f"{name}.jpg").write_bytes(jpeg(slab))
        (folder / "train" / name).mkdir(parents=True)
        for n, (y, x) in enumerate(np.ndindex(3, 2)):
            part = slab[250 * y : 250 * y + 250, 300 * x : 300 * x + 300]
            (folder / "train" / name / f"{n}.jpg").write_bytes(jpeg(part))
        for ground, draw in scenes.GROUNDS.items():
            photo, laid = scenes.random_scene(rng, draw(rng, scenes.SIZE), [slab[:, 600:]], "one")
            (folder / "scenes" / f"{name}-{ground}.jpg").write_bytes(jpeg(photo))
            pieces = [{"slab": name, "outline": one.outline.tolist()} for one in laid]
            truth[f"{name}-{ground}.jpg"] = {"pieces": pieces}
    (folder / "truth.json").write_text(json.dumps(truth))


def slabs_of(scene, truth, matched):
    """The true slab of each piece that was found, or None where no piece lies."""
    if not truth:
        return [None] * len(scene.pieces_given(matched))
    slabs = []
    for piece in scene.pieces_given(matched):
        shares = [overlap(piece, Laid(np.array(t["outline"]), []), scene.size) for t in truth]
        is_on = max(shares) > MIN_OVERLAP or (piece.fills_frame and len(truth) == 1)
        slabs.append(truth[np.argmax(shares)]["slab"] if is_on else None)
    return slabs


def spelt(variety):
    return variety and variety.lower().replace(" ", "_")


def count_matches(data, scene, truth, gallery, recipe):
    start = process_time()
    matches = gallery.find_pieces(data)
    matched = process_time()
    guess = recipe.find(data)
    counts = Counter(matching_s=matched - start, sift_s=process_time() - matched)
    if guess:
        counts["sift_found" if guess[0] in [t["slab"] for t in truth] else "sift_wrong"] += 1
    slabs = slabs_of(scene, truth, matches[0].place is not None)
    for slab, (place, _) in zip(slabs, matches, strict=False):
        if place:
            counts["slab_found" if place.slab == slab else "slab_wrong"] += 1
    return counts


def count_verdicts(data, slabs, model):
    start, picture = process_time(), Picture(data, "scene")
    answers = piece_verdicts(model, picture, model.score_piece(picture))
    counts = Counter(variety_s=process_time() - start, named=0, named_wrongly=0)
    for slab, (piece, verdict) in zip(slabs, answers, strict=False):
        counts.update(advice=bool(piece.advice), unknown=verdict.status == "unknown")
        counts.update(first=bool(slab) and spelt(verdict.best) == slab)
        counts.update(shortlisted=slab in map(spelt, verdict.shortlist))
        if verdict.variety:
            counts["named" if spelt(verdict.variety) == slab else "named_wrongly"] += 1
    return counts


def run_scene(data, truth, matchers, model):
    start = process_time()
    scene = read_scene(data)
    counts = Counter(photos=1, pieces=len(truth), finding_s=process_time() - start)
    slabs = slabs_of(scene, truth, False)
    counts.update(no_stone=not slabs, outlined=sum(map(bool, slabs)), extra=slabs.count(None))
    if matchers:
        counts.update(count_matches(data, scene, truth, *matchers))
    if model:
        counts.update(count_verdicts(data, slabs, model))
    return counts


def report(totals):
    for group, counts in sorted(totals.items()):
        figures = (
            f"{name[:-2]} {1000 * n / counts['photos']:.0f} ms"
            if name.endswith("_s")
            else f"{name} {n:d}"
            for name, n in counts.items()
        )
        print(f"{group}: {', '.join(figures)}", flush=True)


def run(folders, slabs, method):
    matchers = slabs and (
        FolderGallery(slabs),
        SiftRecipe({path.stem: path.read_bytes() for path in image_files(slabs)}),
    )
    model = method and train(load_dataset([folders[0] / "train"]).examples, method)
    totals = defaultdict(Counter)
    for folder in folders:
        print(f"\nTotals up to and including {folder.name}", flush=True)
        for name, truth in json.loads((folder / "truth.json").read_text()).items():
            data = (folder / "scenes" / name).read_bytes()
            counts = run_scene(data, truth["pieces"], matchers, model)
            totals[GROUPS.get(len(truth["pieces"]), "several pieces")].update(counts)
            if len(truth["pieces"]) == 1 and "kind" in truth:
                totals[f"one piece, {truth['kind']}"].update(counts)
        report(totals)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=Path, nargs="+", help="folders with one set of slabs")
    parser.add_argument("--data", type=Path, help="holds slabs/, which the scenes were cut from")
    parser.add_argument("--method", default="auto", help="for the variety; empty to leave it out")
    parser.add_argument("--no-matching", action="store_true", help="measure the variety alone")
    options = parser.parse_args()
    if options.scenes and not options.data:
        parser.error("--scenes needs --data")
    cv2.setNumThreads(1)
    with threadpool_limits(1), TemporaryDirectory() as temporary:
        if not options.scenes:
            simulate(Path(temporary))
            options.scenes, options.data = [Path(temporary)], Path(temporary)
        slabs = None if options.no_matching else options.data / "slabs"
        run(options.scenes, slabs, options.method)


if __name__ == "__main__":
    main()
