import json

import pytest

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
