"""Fingerprints: how many pieces are given their slab, and how fast, beside the SIFT recipe.

Data: marble-tiles and retakes/marble from Sidiropoulos et al. (D-DOM), retakes/wall and
retakes/bikes from Mikolajczyk et al., slabs from machado-o/ARIA, and phone from StoneScan. Without
--data, simulated granite stands in. Times are CPU time on one thread.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cv2
import numpy as np
from piece_cutter import FIXTURES, colours_of, cut_piece, faulty_piece, jpeg, with_fixture
from sift_recipe import SiftRecipe
from threadpoolctl import threadpool_limits

from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.stone import Block
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.data.images import image_files
from slabtrace_models.fingerprints import gallery
from slabtrace_models.fingerprints.alignment import Warp
from slabtrace_models.fingerprints.folder import FolderGallery
from slabtrace_models.fingerprints.photos import GreyPhoto
from slabtrace_models.fingerprints.verification import MIN_SCORE, compare
from slabtrace_models.segmentation.polygons import frame_corners, transformed
from slabtrace_models.segmentation.scene import read_scene
from tests.support.stones import CAMERA_FAULTS

PARTS = ("retakes", "phone", "cuts", "absent", "faults", "size", "neighbours", "fixtures")
SIDES_PX = (128, 96, 64)
PHONE_PART_PX, PHONE_REDUCTION = 1500, 8
SEED = 2027


class Contest:
    """Both methods on one set of photos. They take turns, and start from a piece's JPEG."""

    def __init__(self, photos, folder):
        folder.mkdir()
        for name, data in photos.items():
            (folder / f"{name}.jpg").write_bytes(data)
        self._photos, self._ours, self._recipe = photos, FolderGallery(folder), SiftRecipe(photos)

    def run(self, title, pieces):
        """`pieces` gives each JPEG with its slab's name, which may be of an absent slab."""
        ours, theirs, true_scores, false_scores = Counter(), Counter(), [], [0]

        def scored(piece, photo, warp):
            found = compare(piece, photo, warp)
            (scores if photo.data == self._photos.get(slab) else false_scores).append(found.score)
            return found

        gallery.compare = scored
        for data, slab in pieces:
            started, scores = process_time(), []
            read_scene(data)
            ours["segmenting"] += process_time() - started
            for tally, find in ((ours, self._find), (theirs, self._recipe.find)):
                started = process_time()
                found = find(data)
                tally["seconds"] += process_time() - started
                tally["right" if found and found[0] == slab else "wrong" if found else "none"] += 1
            ours["present" if slab in self._photos else "absent"] += 1
            true_scores += [max(scores)] if scores else []
        ms = 1000 / (ours["present"] + ours["absent"])
        print(
            f"{title}: {ours['right']} of {ours['present']} (SIFT {theirs['right']}); "
            f"{ours['absent']} absent; {ours['wrong']} wrong (SIFT {theirs['wrong']}); "
            f"{ms * ours['seconds']:.0f} ms (SIFT {ms * theirs['seconds']:.0f}, "
            f"{theirs['seconds'] / ours['seconds']:.1f}x) after {ms * ours['segmenting']:.0f} ms "
            f"to find the stone; lowest true score {min(true_scores, default=np.nan):.2f}, "
            f"highest false {max(false_scores):.2f}",
            flush=True,
        )

    def _find(self, data):
        place = self._ours.find_pieces(data)[0].place
        return place and (place.slab, place.centre)


def simulated(blocks):
    """Three slabs of each block, by name. They have the same veins and clouds."""
    return {
        f"{number}-{position}": Block(NAMES[number % len(NAMES)], f"{SEED}/{number}").slab(
            position, ("polished", "honed")[number // len(NAMES) % 2]
        )
        for number in range(blocks)
        for position in range(3)
    }


def read_folder(folder):
    return {path.stem: path.read_bytes() for path in image_files(folder)}


def random_part(image, side_px, rng):
    """Its JPEG, and its corners in the image."""
    x, y = corner = rng.integers(np.array(image.shape[1::-1]) - side_px + 1)
    return jpeg(image[y : y + side_px, x : x + side_px]), frame_corners((side_px,) * 2) + corner


def sequence_parts(folder, count, rng):
    """400 px parts of the later photos, which the first shows to within a tenth of their side."""
    first = colours_of((folder / "1.jpg").read_bytes())
    for number, homography in json.loads((folder / "from-1.json").read_text()).items():
        image, found = colours_of((folder / f"{number}.jpg").read_bytes()), 0
        while found < count:
            data, corners = random_part(image, 400, rng)
            corners = transformed(corners, np.linalg.inv(homography))
            if (corners > -40).all() and (corners < np.add(first.shape[1::-1], 40)).all():
                found += 1
                yield data, folder.name


def retakes(contest, data, count, rng):
    again = read_folder(data / "retakes" / "marble")
    contest.run("marble retakes, whole", [(photo, name) for name, photo in again.items()])
    parts = [
        (random_part(colours_of(photo), 200, rng)[0], name)
        for name, photo in again.items()
        for _ in range(count // 4)
    ]
    contest.run("marble retakes, 200 px", parts)
    for name in ("wall", "bikes"):
        contest.run(f"{name}, 400 px", sequence_parts(data / "retakes" / name, count // 5, rng))


def reduced(photo):
    scale = 1 / PHONE_REDUCTION
    return jpeg(
        cv2.resize(colours_of(photo), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    )


def neighbours(blocks, scratch):
    """The middle slab of each three is absent, so that its pieces see only its two neighbours."""
    slabs = simulated(blocks)
    photos = {name: instruments.photo(slab).jpeg for name, slab in slabs.items()}
    contest = Contest({n: p for n, p in photos.items() if slabs[n].position != 1}, scratch)
    pieces = (
        (instruments.photo(piece, wet=n % 2).jpeg, name)
        for name, slab in slabs.items()
        for n, piece in enumerate(slab.pieces()[: 6 if slab.position == 1 else 2])
    )
    contest.run("simulated neighbours", pieces)
    scores = []
    for block in range(blocks):
        one, other = (GreyPhoto.decode(photos[f"{block}-{position}"]) for position in (0, 1))
        scores.append(compare(one.cut_out(one.frame), other, Warp(np.eye(3), one.size)).score)
    print(f"neighbours laid exactly together score at most {max(scores):.2f}; {MIN_SCORE} matches")


def fixtures(photos, rng, scratch):
    """Every photo shows the same thing beside its stone. One slab in four is absent."""
    for fixture in FIXTURES:
        present = {s: with_fixture(photos[s], fixture) for n, s in enumerate(photos) if n % 4 != 3}
        pieces = (
            (with_fixture(cut_piece(photo, rng, wet=False, side_px=240)[0], fixture, rng), slab)
            for slab, photo in photos.items()
        )
        Contest(present, scratch / fixture).run(f"a {fixture} in every photo", pieces)


def main_gallery(sets, data, parts, count, scratch):
    """All of the first set but one in ten, the other sets, and the retakes' first photos."""
    rng, first = np.random.default_rng(SEED), next(iter(sets.values()))
    photos = {name: photo for some in sets.values() for name, photo in some.items()}
    absent, phone = list(first)[9::10], {}
    if data:
        absent = sorted(set(absent) - set(read_folder(data / "retakes" / "marble")))
        phone = read_folder(data / "phone")
        photos |= {name: reduced(photo) for name, photo in phone.items()}
        photos |= {n: (data / "retakes" / n / "1.jpg").read_bytes() for n in ("wall", "bikes")}
    contest = Contest({n: p for n, p in photos.items() if n not in absent}, scratch / "gallery")
    present = [name for name in first if name not in absent]

    def some(names, count):
        return enumerate(rng.choice(list(names), count).tolist())

    if data and "retakes" in parts:
        retakes(contest, data, count, rng)
    for name, photo in phone.items() if "phone" in parts else ():
        image = colours_of(photo)
        pieces = [(random_part(image, PHONE_PART_PX, rng)[0], name) for _ in range(count // 20)]
        contest.run(f"phone, {name}", pieces)
    for title, names in sets.items() if "cuts" in parts else ():
        pieces = ((cut_piece(photos[s], rng, n % 2)[0], s) for n, s in some(names, count))
        contest.run(f"{title}, cut from the enrolled photo", pieces)
    if "absent" in parts:
        contest.run("absent, whole", [(photos[name], name) for name in absent[:count]])
    for fault in CAMERA_FAULTS if "faults" in parts else ():
        names = [*some(present, count // 5), *some(sets.get("slabs", present), count // 10)]
        contest.run(fault, ((faulty_piece(photos[s], fault, rng), s) for _, s in names))
    for side in SIDES_PX if "size" in parts else ():
        pieces = ((cut_piece(photos[s], rng, n % 2, side)[0], s) for n, s in some(present, count))
        contest.run(f"{side} px", pieces)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds marble-tiles, slabs, retakes and phone")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1), TemporaryDirectory() as temporary:
        scratch, parts, quick = Path(temporary), set(options.only), options.quick
        if options.data:
            sets = {name: read_folder(options.data / name) for name in ("marble-tiles", "slabs")}
        else:
            slabs = simulated(4 if quick else 32).items()
            sets = {"simulated": {name: instruments.photo(slab).jpeg for name, slab in slabs}}
        if parts - {"neighbours", "fixtures"}:
            main_gallery(sets, options.data, parts, 20 if quick else 100, scratch)
        if "neighbours" in parts:
            neighbours(3 if quick else 32, scratch / "neighbours")
        if "fixtures" in parts:
            photos = dict(list(next(iter(sets.values())).items())[: 4 if quick else 20])
            fixtures(photos, np.random.default_rng(SEED), scratch)


if __name__ == "__main__":
    main()
