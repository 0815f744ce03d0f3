"""A plant whose model cannot score frames says so, loses nothing, and recovers by itself."""

import psutil

from slabtrace import Client
from slabtrace.messages import Frame, stamp
from slabtrace_edge.agent import Agent
from slabtrace_edge.simulator import instruments, stone
from slabtrace_models.backbones import weights
from slabtrace_models.inference import modelfile
from tests.support.demo import demo_model
from tests.support.plant import RunningPlant
from tests.support.waiting import wait_for


def test_missing_weights_are_named_and_frames_are_scored_once_they_come(tmp_path, monkeypatch):
    model_file, folder = tmp_path / "stone.model", tmp_path / "backbones"
    modelfile.save(model := demo_model(), model_file)
    files = {weights.SOURCES[n]: weights.weights_path(n) for n in model.image_method.backbones}
    monkeypatch.setenv(weights.FOLDER_VARIABLE, str(folder))
    image, mm_per_pixel = instruments.photo(stone.Block("Silver Grey", 1).slab(0, "polished"), 0)
    with RunningPlant(tmp_path / "plant", "--model", model_file) as plant:
        [health] = plant.json("status", status=1)
        assert weights.FOLDER_VARIABLE in health["problems"][0]
        supervisor_mb = psutil.Process(plant.process.pid).memory_info().rss / 2**20
        assert supervisor_mb < 150, "the supervisor has loaded the learning libraries"
        with Agent("saw", plant.add_station("saw").broker, tmp_path / "outbox") as agent:
            agent.send(Frame(**stamp(), slab="S", mm_per_pixel=mm_per_pixel), image)
            assert agent.drain(90) == []
        client = Client(plant.redis_url)
        assert (client.record("S").frames, client.record("S").measured) == (1, None)

        for source, path in files.items():
            (folder / source.repository).mkdir(parents=True)
            (folder / source.repository / source.file).symlink_to(path)
        wait_for(lambda: client.record("S").measured and client.health().ready, "the score")
