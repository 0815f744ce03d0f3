"""Fingerprints: how many pieces are placed, how small, how fast, and at what cost a slab.

Data: marble-tiles from Sidiropoulos et al. (D-DOM) and slabs from machado-o/ARIA. Without --data,
simulated granite stands in. Times are CPU time on one thread.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from fingerprints_in_plant import backlog, growth
from piece_cutter import FIXTURES, cut_piece, dressed
from sift_recipe import SiftRecipe
from threadpoolctl import threadpool_limits

from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.data.images import image_files
from slabtrace_models.fingerprints.folder import FolderGallery
from slabtrace_models.fingerprints.photos import GreyPhoto

PARTS = ("placing", "neighbours", "fixtures", "size", "speed", "growth", "backlog")
SETS = ("marble-tiles", "slabs")
SIDES_PX = (160, 128, 96, 80, 64, 48)
WITHIN_PX = 5
SEED = 2027


def simulated(blocks, positions):
    """Slabs by name. Those of one block have the same veins and clouds."""
    return {
        f"{number}-{position}": Block(NAMES[number % len(NAMES)], f"{SEED}/{number}").slab(
            position, ("polished", "honed")[number // len(NAMES) % 2]
        )
        for number in range(blocks)
        for position in range(positions)
    }


def photo_sets(data, quick):
    """For each set, its JPEGs by name."""
    if data is None:
        slabs = simulated(4 if quick else 32, 3)
        return {"simulated": {name: instruments.photo(slab).jpeg for name, slab in slabs.items()}}
    files = {name: image_files(data / name)[: 12 if quick else None] for name in SETS}
    return {s: {f"S{n}": path.read_bytes() for n, path in enumerate(files[s])} for s in SETS}


def folder_of(photos, scratch):
    scratch.mkdir()
    for name, data in photos.items():
        (scratch / f"{name}.jpg").write_bytes(data)
    return FolderGallery(scratch)


def pieces_of(photos, present, count, rng, wet=None, side_px=None):
    """Each piece's JPEG, its slab if that is among the `present`, and its centre."""
    for number, name in enumerate(rng.choice(list(photos), count).tolist()):
        data, centre = cut_piece(photos[name], rng, number % 2 if wet is None else wet, side_px)
        yield data, name if name in present else None, centre


def score(folder, pieces):
    tally = Counter()
    for data, slab, centre in pieces:
        place = folder.find(GreyPhoto.decode(data))
        tally["present" if slab else "absent"] += 1
        if place and place.slab != slab:
            tally["wrong"] += 1
        elif place:
            tally["named"] += 1
            tally["placed"] += np.hypot(*np.subtract(place.centre, centre)) <= WITHIN_PX
    named, placed = (tally[key] / max(1, tally["present"]) for key in ("named", "placed"))
    return (
        f"{tally['present']} pieces, {named:.2%} given their slab, {placed:.2%} within "
        f"{WITHIN_PX} px; {tally['absent']} of absent slabs; {tally['wrong']} wrong parents"
    )


def score_prepared(path):
    truth = json.loads((path / "truth.json").read_text())
    pieces = (
        ((path / "pieces" / name).read_bytes(), entry["slab"], entry["centre"])
        for name, entry in truth.items()
    )
    print(f"{path.name}: {score(FolderGallery(path / 'slabs'), pieces)}", flush=True)


def neighbours(blocks, scratch):
    """The middle slab of each three is absent, so that its pieces see only its two neighbours."""
    slabs = simulated(blocks, 3)
    photos = {n: instruments.photo(slab).jpeg for n, slab in slabs.items() if slab.position != 1}
    pieces = (
        (
            instruments.photo(piece, wet=n % 2).jpeg,
            name if name in photos else None,
            piece.centre_mm,
        )
        for name, slab in slabs.items()
        for n, piece in enumerate(slab.pieces())
    )
    print(f"simulated neighbours: {score(folder_of(photos, scratch), pieces)}", flush=True)


def fixtures(name, photos, rng, scratch):
    """Every photo shows the same thing beside its stone. One slab in four is absent."""
    present = [slab for n, slab in enumerate(photos) if n % 4 != 3]
    for fixture in FIXTURES:
        slabs = {slab: dressed(photos[slab], fixture) for slab in present}
        folder, tally = folder_of(slabs, scratch / f"{name} {fixture}"), Counter()
        started = process_time()
        for slab, photo in photos.items():
            piece, _ = cut_piece(photo, rng, wet=False, side_px=240)
            place = folder.find(GreyPhoto.decode(dressed(piece, fixture, rng)))
            tally[place and place.slab == slab] += 1
        print(
            f"{name}, {fixture}: {tally[True]} of {len(present)} given their slab; {tally[False]} "
            f"wrong parents; {1000 * (process_time() - started) / len(photos):.0f} ms a query",
            flush=True,
        )


def speed(folder, present, pieces):
    """Both start from the piece's JPEG, and take turns."""
    recipe = SiftRecipe(present)

    def ours(data):
        place = folder.find(GreyPhoto.decode(data))
        return place and (place.slab, place.centre)

    spent, right = Counter(), Counter()
    for data, slab, _ in pieces:
        for name, find in (("ours", ours), ("recipe", recipe.find)):
            started = process_time()
            found = find(data)
            spent[name] += 1000 * (process_time() - started) / len(pieces)
            right[name] += (found and found[0]) == slab
    return (
        f"{spent['ours']:.1f} ms a query against SIFT and FLANN's {spent['recipe']:.1f} ms: "
        f"{spent['recipe'] / spent['ours']:.1f}x; right: {right['ours']} and {right['recipe']} "
        f"of {len(pieces)}"
    )


def measure_set(name, photos, parts, quick, scratch):
    present = {slab: data for n, (slab, data) in enumerate(photos.items()) if n % 10 != 9}
    folder, rng = folder_of(present, scratch), np.random.default_rng(SEED)
    if "placing" in parts:
        for state in ("dry", "wet"):
            pieces = pieces_of(photos, present, 30 if quick else 2300, rng, state == "wet")
            print(f"{name}, {state}: {score(folder, pieces)}", flush=True)
    if "size" in parts:
        for side_px in SIDES_PX:
            pieces = pieces_of(present, present, 6 if quick else 200, rng, side_px=side_px)
            print(f"{name}, {side_px} px: {score(folder, pieces)}", flush=True)
    if "speed" in parts:
        pieces = list(pieces_of(photos, present, 20 if quick else 200, rng))
        print(f"{name}, {len(present)} slabs: {speed(folder, present, pieces)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help=f"a folder that holds {' and '.join(SETS)}")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--pieces",
        nargs="+",
        type=Path,
        metavar="DIR",
        help="score only these: folders with slabs/, pieces/ and truth.json",
    )
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    with threadpool_limits(1), TemporaryDirectory() as temporary:
        if options.pieces:
            for path in options.pieces:
                score_prepared(path)
            return
        scratch, parts, quick = Path(temporary), set(options.only), options.quick
        sets = photo_sets(options.data, quick)
        if parts & {"placing", "size", "speed"}:
            for name, photos in sets.items():
                measure_set(name, photos, parts, quick, scratch / name)
        for name, photos in sets.items() if "fixtures" in parts else ():
            some = dict(list(photos.items())[: 4 if quick else 40])
            fixtures(name, some, np.random.default_rng(SEED), scratch)
        if "neighbours" in parts:
            neighbours(3 if quick else 64, scratch / "neighbours")
        photos, rng = next(iter(sets.values())), np.random.default_rng(SEED)
        if "growth" in parts:
            growth(photos, (15, 60) if quick else (500, 5000), rng, scratch)
        if "backlog" in parts:
            backlog(photos, (3, 30) if quick else (100, 1000), rng, scratch)


if __name__ == "__main__":
    main()
