"""The local runner, as `slabtrace up` runs it."""

import json
import subprocess
import sys
from collections import Counter

import msgspec

from slabtrace import Client
from slabtrace.mqtt import topics
from slabtrace.records import SlabChanged
from tests.support.line import message, model_file, reading
from tests.support.mqtt import Peer
from tests.support.plant import SLABTRACE, RunningPlant
from tests.support.waiting import wait_for

STATION = """
import sys, time
from pathlib import Path
from slabtrace.messages import Spectrum, stamp
from slabtrace_edge.agent import Agent
from slabtrace.config.settings import Broker
import msgspec

broker = msgspec.json.decode(sys.argv[1], type=Broker)
outbox, count = Path(sys.argv[2]), int(sys.argv[3])
with Agent("saw", broker, outbox) as agent:
    for line in sys.stdin:
        first = int(line)
        agent.send_many(
            Spectrum(**stamp(), slab=f"S{n % 50}", wavelengths_nm=[400, 700], reflectance=[0, 1])
            for n in range(first, first + count)
        )
        print("queued", flush=True)
    agent.drain(120)
"""


def test_a_stock_client_gets_its_acks_and_the_commands_show_the_record(tmp_path):
    model = tmp_path / "stone.model"
    model.write_bytes(model_file())
    with RunningPlant(tmp_path / "plant", "--model", model) as plant:
        saw = plant.add_station("saw", "sawing").broker
        watch = [*SLABTRACE, "--plant", plant.plant.folder, "watch", "--after", "0", "--json"]
        with (
            Peer(saw, topics.ack_topic("saw")) as peer,
            Peer(saw, topics.verdicts_topic("saw")) as verdicts,
            subprocess.Popen(watch, stdout=subprocess.PIPE) as watcher,
        ):
            try:
                peer.publish(topics.station_topic("saw", "spectra"), b"{}")
                [refusal] = json.loads(peer.receive().payload)["rejected"]
                assert "unknown kind" in refusal["reason"]
                for delivery in (
                    reading("B-1/07", "Red", 0, id="1"),
                    message("cut", 1, slab="B-1/07", pieces=["a b#+"], id="2"),
                    message("move", 2, container="C-1", location="Yard", id="3"),
                ):
                    peer.publish(topics.station_topic("saw", delivery.kind), delivery.payload)
                    ack = json.loads(peer.receive().payload)
                    assert ack == {"stored": [json.loads(delivery.payload)["id"]], "rejected": []}
                assert json.loads(verdicts.receive().payload)[0]["variety"] == "Red"
                watched = [json.loads(watcher.stdout.readline()) for _ in range(2)]
            finally:
                watcher.terminate()
        assert [event["type"] for event in watched] == ["model", "slab"]

        [piece] = plant.json("show", "a b#+")
        assert (piece["variety"], piece["parent"], piece["stage"]) == ("Red", "B-1/07", "sawing")
        exported = plant.run("export", "--format", "jsonl").stdout.splitlines()
        assert [json.loads(line) for line in exported][1:] == [piece]
        assert "a b#+: Red (identified)" in plant.run("trace", "B-1/07").stdout
        assert "Location   Yard" in plant.run("show", "C-1").stdout
        assert "no slab has the ID" in plant.run("show", "nothing", status=1).stderr
        [health] = plant.json("status")
        assert (health["ready"], health["rejected"], health["model"]) == (True, 1, piece["model"])
    assert plant.json("status", status=1)[0]["ready"] is False
    assert "Slabs" not in plant.run("status", status=1).stdout


def test_kill_9_of_each_process_in_mid_stream_loses_and_doubles_nothing(running_plant, tmp_path):
    plant, share = running_plant, 400
    broker = msgspec.json.encode(plant.add_station("saw").broker)
    command = [sys.executable, "-c", STATION, broker, tmp_path / "outbox", str(share)]

    def start_station():
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def readings():
        return sum(record.readings for record in client.records())

    station = start_station()
    client = Client(plant.redis_url)
    try:
        for turn, victim in enumerate(["readings", "mosquitto", "redis", "up", "station"]):
            print(turn * share, file=station.stdin, flush=True)
            assert station.stdout.readline() == "queued\n"
            if victim == "station":
                station.kill()
                station.communicate()
                station = start_station()
            elif victim == "up":
                plant.kill()
                plant.start()
            else:
                plant.kill(victim)
        station.communicate(timeout=200)
        assert station.returncode == 0
    finally:
        station.kill()
    wait_for(lambda: readings() >= 5 * share, "the readings")
    assert Counter(record.readings for record in client.records()) == {40: 50}
    changes = [e for e in client.events("0", follow=False) if isinstance(e, SlabChanged)]
    assert len({(event.slab, event.record.readings) for event in changes}) == len(changes)
