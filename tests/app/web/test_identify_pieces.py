import numpy as np

from slabtrace_stream.ingest.validation import Delivery
from tests.support import scenes
from tests.support.stones import cut, shoot, stone


def test_each_upload_and_each_piece_has_its_own_parent(empty_line, viewer):
    for seed in (1, 2):
        fields = {"id": f"f{seed}", "time": "2026-01-05T08:00:00Z", "slab": f"S{seed}"}
        empty_line.send(Delivery("scanner", "frame", shoot(stone(seed)), fields))
    rng = np.random.default_rng(0)
    pallet = scenes.pallet(rng, (800, 600))
    for seed, x, share in ((2, 0.28, 0.5), (1, 0.74, 0.4)):
        part = np.dstack([stone(seed)[40:260, 100:320]] * 3)
        scenes.lay(pallet, part, *scenes.shape("rectangle", rng), (x, 0.5), share, 20 * seed)
    photos = shoot(cut(stone(1), (250, 140)), 1), scenes.jpeg(scenes.photograph(pallet, rng))
    files = [("file", (f"{n}.jpg", photo)) for n, photo in enumerate(photos)]

    found = viewer.post("/api/v1/identify", files=files).json()
    assert found["parent"] is None
    assert [one["parent"]["id"] for one in found["inputs"]] == ["S1", "S2"]
    pieces = [(one["upload"], one["parent"]["id"], len(one["outline"])) for one in found["pieces"]]
    assert pieces == [(0, "S1", 4), (1, "S2", 4), (1, "S1", 4)]


def test_the_scale_of_spectra_may_be_given_or_left_empty(line, viewer):
    header = ",".join(map(str, range(400, 701, 10)))
    table = f"name,{header}\nspot,{','.join(['0.4'] * 31)}\n"
    answers = [
        viewer.post("/api/v1/identify", files={"file": ("a.csv", table)}, data={"scale": scale})
        for scale in ("", "percent")
    ]
    as_fraction, as_percent = (answer.json()["lab"][0] for answer in answers)
    assert (round(as_fraction), round(as_percent)) == (69, 4)
