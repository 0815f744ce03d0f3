"""Makes a release's sample of stored data, from simulated stone. Run it once for each new format:

    python -m tests.stored.make tests/stored/<version>

The samples of earlier releases are never made again.
"""

import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import msgspec

from slabtrace import Client
from slabtrace.config.settings import Broker
from slabtrace.messages import Cut, Decide, Frame, Label, Move, Pack, Retract, Ship, Spectrum, stamp
from slabtrace_app.servers.setup.network import LOOPBACK, free_port
from slabtrace_edge.agent import Agent
from slabtrace_edge.simulator import instruments
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.minerals import WAVELENGTHS_NM
from slabtrace_edge.simulator.stone import Block
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from tests.stored.contents import contents
from tests.support.mqtt import Peer
from tests.support.plant import RunningPlant
from tests.support.waiting import wait_for

GRID = [float(nm) for nm in WAVELENGTHS_NM]
VARIETIES = ["Silver Grey", "Ember Red"]
# Written afresh at each start, or holding the paths of the machine that made the sample.
_LEFT_OUT = shutil.ignore_patterns("run", "cache", "*.log", "servers.json")


def reading(slab, stone, shot=0):
    curve = instruments.spectrum(stone, shot).tolist()
    return Spectrum(**stamp(), slab=slab, wavelengths_nm=GRID, reflectance=curve)


def frame(slab, stone, **fields):
    jpeg, mm_per_pixel = instruments.photo(stone, 0)
    return Frame(**stamp(), slab=slab, mm_per_pixel=mm_per_pixel, **fields), jpeg


def shift(grey, red):
    ref = Move(**stamp(), slab="B-1/1", location="nowhere")
    return [
        Label(**stamp(), slab="B-1/1", variety="Silver Grey", size_mm=(768, 512, 20)),
        *(reading("B-1/1", grey, shot) for shot in range(4)),
        frame("B-1/1", grey),
        Label(**stamp(), slab="B-2/1", variety="Silver Grey"),
        *(reading("B-2/1", red, shot) for shot in range(4)),
        ref,
        Retract(**stamp(), station="saw", message=ref.id, by="QA"),
        Decide(**stamp(), slab="B-2/1", variety="Ember Red", by="QA"),
        Cut(**stamp(), slab="B-2/1", pieces=["Porriño a", "Porriño b"]),
        Pack(**stamp(), container="K-1", slabs=["Porriño a"]),
        Ship(**stamp(), container="K-1", order="7"),
    ]


def make(target, folder):
    model_file = folder / "stone.model"
    modelfile.save(train(list(examples(VARIETIES, range(6), readings=4))), model_file)
    grey, red = (Block(variety, 500).slab() for variety in VARIETIES)
    with RunningPlant(folder / "live", "--model", model_file) as plant:
        broker = plant.add_station("saw", "sawing").broker
        with Agent("saw", broker, folder / "sent.outbox") as agent:
            agent.send_many(shift(grey, red))
            agent.drain()
        with Peer(broker) as peer, Client(plant.redis_url) as client:
            peer.publish("slabtrace/v1/stations/saw/label", b"{broken")
            wait_for(client.rejected)
            expected = contents(client)
        plant.run("backup", folder / "backup.tar")
    shutil.copytree(folder / "live", folder / "plant", ignore=_LEFT_OUT)
    with Agent("saw", Broker(host=LOOPBACK, port=free_port()), folder / "saw.outbox") as agent:
        agent.send_many([reading("Porriño b", red), frame("?", grey.pieces()[0], unlabelled=True)])
    target.mkdir()
    (target / "expected.json").write_text(json.dumps(msgspec.to_builtins(expected)) + "\n")
    with tarfile.open(target / "stored.tar.xz", "w:xz") as archive:
        for name in ("plant", "backup.tar", "saw.outbox", "stone.model"):
            archive.add(folder / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(sys.argv[1]), Path(scratch))
