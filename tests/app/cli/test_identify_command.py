import json

import numpy as np

from slabtrace_models.inference import modelfile
from slabtrace_models.readers.datasets import load_dataset
from slabtrace_models.training.fit import train
from tests.support import scenes
from tests.support.plant import slabtrace

COLOURS = {"Pink": (190, 140, 130), "Green": (90, 140, 110)}


def test_each_piece_in_a_photo_gets_a_verdict(tmp_path):
    rng = np.random.default_rng(0)
    floor = scenes.concrete(rng, (800, 600))
    for (name, colour), x, share in zip(COLOURS.items(), (0.28, 0.74), (0.5, 0.4), strict=True):
        (folder := tmp_path / "train" / name).mkdir(parents=True)
        for n in range(4):
            (folder / f"{n}.jpg").write_bytes(scenes.jpeg(scenes.granite(rng, (96, 96), colour)))
        stone = scenes.granite(rng, (240, 240), colour)
        scenes.lay(floor, stone, *scenes.shape("rectangle", rng), (x, 0.5), share, 15)
    (tmp_path / "two.jpg").write_bytes(scenes.jpeg(scenes.photograph(floor, rng)))
    modelfile.save(train(load_dataset([tmp_path / "train"]).examples, "fast"), tmp_path / "model")

    done = slabtrace("--json", "identify", tmp_path / "two.jpg", "--model", tmp_path / "model")
    answer = json.loads(done.stdout)
    firsts = [one["ranking"][0]["variety"] for one in (answer, *answer["pieces"])]
    assert firsts == ["Pink", "Pink", "Green"]
    assert [len(piece["outline"]) for piece in answer["pieces"]] == [4, 4]
