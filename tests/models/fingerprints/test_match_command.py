import json

import numpy as np
import pytest

from tests.support import scenes
from tests.support.plant import slabtrace
from tests.support.stones import cut, shoot, stone


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "slabs" / "rack 2").mkdir(parents=True)
    (tmp_path / "slabs" / "rack 2" / "B-7 ñ.JPG").write_bytes(shoot(stone(1)))
    (tmp_path / "slabs" / "other.jpg").write_bytes(shoot(stone(2)))
    (tmp_path / "slabs" / "notes.txt").write_text("not a photo")
    (tmp_path / "piece.jpg").write_bytes(shoot(cut(stone(1), (250, 140)), 1))
    (tmp_path / "stranger.jpg").write_bytes(shoot(cut(stone(3), (250, 140)), 1))
    return tmp_path


def test_each_piece_gets_its_slabs_stem_and_centre_or_null(folder):
    pieces = folder / "stranger.jpg", folder / "piece.jpg"
    output = slabtrace("--json", "match", *pieces, "--among", folder / "slabs").stdout
    stranger, piece = map(json.loads, output.splitlines())
    assert stranger.items() >= {"input": str(pieces[0]), "slab": None, "centre": None}.items()
    assert (piece["slab"], piece["centre"]) == ("B-7 ñ", pytest.approx([250, 140], abs=1))


def test_a_truncated_slab_photo_is_named(folder):
    (folder / "slabs" / "torn.jpg").write_bytes(shoot(stone(4))[:3000])
    done = slabtrace("match", folder / "piece.jpg", "--among", folder / "slabs", status=2)
    assert "torn.jpg" in done.stderr
    assert not done.stdout


def test_each_piece_in_a_photo_gets_an_answer(folder):
    rng = np.random.default_rng(0)
    scene = scenes.pallet(rng, (800, 600))
    for seed, x, share in ((2, 0.28, 0.5), (1, 0.74, 0.4)):
        part = np.dstack([stone(seed)[40:260, 100:320]] * 3)
        scenes.lay(scene, part, *scenes.shape("rectangle", rng), (x, 0.5), share, 20 * seed)
    (folder / "two.jpg").write_bytes(scenes.jpeg(scenes.photograph(scene, rng)))
    floor = scenes.photograph(scenes.concrete(rng, scenes.SIZE), rng)
    (folder / "floor.jpg").write_bytes(scenes.jpeg(floor))
    photos = folder / "two.jpg", folder / "floor.jpg"
    output = slabtrace("--json", "match", *photos, "--among", folder / "slabs").stdout
    two, empty = map(json.loads, output.splitlines())
    assert [two["slab"], *(piece["slab"] for piece in two["pieces"])] == ["other", "other", "B-7 ñ"]
    middles = [np.mean(piece["outline"], axis=0) for piece in two["pieces"]]
    assert middles == pytest.approx(np.array([[224, 300], [592, 300]]), abs=2)
    assert (empty["slab"], empty["pieces"], empty["advice"]) == (None, [], "no stone found")
