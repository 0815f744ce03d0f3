"""The index through a kill -9 and a backup, in a whole plant."""

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.messages import Frame, stamp
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.backup import back_up
from slabtrace_app.servers.restore import restore_plant
from slabtrace_edge.agent import Agent
from slabtrace_stream.fingerprints.finder import Finder
from tests.support.plant import bare_servers
from tests.support.stones import cut, shoot, stone
from tests.support.waiting import wait_for


def test_the_index_survives_a_kill_and_a_restore(running_plant, tmp_path):
    slab, camera = stone(1), running_plant.add_station("camera")
    with Agent("camera", camera.broker, tmp_path / "outbox") as agent:
        agent.send(Frame(**stamp(), slab="S"), shoot(slab))
        assert agent.drain(120) == []
        running_plant.kill("frames")
        agent.send(Frame(**stamp(), slab="U", unlabelled=True), shoot(cut(slab, (300, 150)), 1))
        assert agent.drain(120) == []
    with Client(running_plant.redis_url) as client:
        wait_for(lambda: client.record("U").parent == "S", "the piece to be placed")
    back_up(running_plant.plant, tmp_path / "plant.tar")

    restore_plant(tmp_path / "plant.tar", Plant(tmp_path / "new"))
    with bare_servers(tmp_path / "new") as restored, Client.for_plant(restored.folder) as client:
        finder = Finder(client.redis, FileStore(restored.store_url()))
        assert finder.find_pieces(shoot(cut(slab, (110, 150)), 2))[0].place.slab == "S"
