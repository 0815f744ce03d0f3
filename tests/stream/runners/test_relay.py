"""The relay: stations' health, the server's clock, and the records that go back to a station."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from slabtrace.health import STATION_SILENT_S
from slabtrace.messages import Label, Pack, stamp
from slabtrace.mqtt import topics
from slabtrace.storage import keys
from slabtrace_edge.agent import Agent
from slabtrace_stream.ingest.dead_letters import index_by_station
from tests.support.cluster import Rig
from tests.support.line import message
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

FAST_STATION = """
import sys, time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from slabtrace.messages import Label, Ship
from slabtrace_edge.agent import Agent, Broker

true_time = time.time
time.time = lambda: true_time() + 365 * 86_400
earlier = datetime.fromtimestamp(time.time() - 600, UTC)
with Agent("fast", {login}, Path(sys.argv[1])) as agent:
    agent.send(Label(id="b", time=earlier, slab="F-1", variety="Red"))
    agent.send(Ship(id="a", time=earlier + timedelta(seconds=1), slab="F-1"))
    agent.drain(60)
"""


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("relay") / "plant") as rig:
        rig.start("readings", "lane", "readings")
        rig.start("relay", "relay")
        rig.wait_for_roles("readings", "relay")
        yield rig


def health_of(rig, name):
    return next((each for each in rig.client.health().stations if each.name == name), None)


def report(rig, peer, name, **status):
    peer.publish(topics.station_topic(name, "status"), status, retain=True)
    return wait_for(lambda: (found := health_of(rig, name)) and found.status and found)


def test_our_agent_corrects_its_times_by_the_servers_clock(rig, tmp_path):
    program = FAST_STATION.format(login=rig.station("fast"))
    subprocess.run([sys.executable, "-c", program, tmp_path / "outbox"], check=True)
    record = rig.client.record("F-1")
    assert (record.state, record.flags, record.alerts) == ("shipped", [], [])
    assert 590 < (datetime.now(UTC) - record.updated).total_seconds() < 700


def test_a_station_that_went_with_the_broker_is_silent_and_its_backlog_unknown(rig):
    with Peer(rig.station("kiln")) as kiln:
        assert report(rig, kiln, "kiln", online=True, backlog=3).backlog == 3
        rig.client.redis.set(keys.BROKER_STARTED, time.time())  # as `up` does
        gone = health_of(rig, "kiln")
        assert (gone.status.online, gone.backlog) == (False, None)
        assert datetime.now(UTC) - gone.silent_since < timedelta(seconds=90)

        rig.restart("relay", 9)  # the retained status that it then gets is no sign of life
        rig.wait_for_roles("relay")
        assert health_of(rig, "kiln").silent_since == gone.silent_since
        kiln.publish(topics.station_topic("kiln", "status"), {"online": True, "backlog": 3})
        wait_for(lambda: health_of(rig, "kiln").status.online)


@pytest.mark.parametrize(("instance", "online"), [("ours", False), (None, True)])
def test_only_our_agent_must_repeat_its_status(rig, instance, online):
    name = f"polisher-{instance}"
    rig.client.redis.delete(keys.BROKER_STARTED)
    with Peer(rig.station(name)) as station:
        assert report(rig, station, name, instance=instance).status.online
    rig.client.redis.hset(keys.STATUS_HEARD, name, time.time() - STATION_SILENT_S - 1)
    assert health_of(rig, name).status.online is online


def test_a_slow_clock_is_named(rig):
    with Peer(rig.station("slow")) as slow:
        earlier = (datetime.now(UTC) - timedelta(hours=5)).isoformat()
        assert "5 hours behind" in report(rig, slow, "slow", time=earlier).warnings[0]
        label = message("label", 0, slab="S", variety="Red", time=earlier)
        slow.publish(topics.station_topic("slow", "label"), label.payload)
        wait_for(lambda: "dated 5 hours before" in str(health_of(rig, "slow").warnings))


def test_a_stations_rejected_messages_are_counted_and_listed(rig):
    for name in ("left", "right"):
        with Peer(rig.station(name), topics.ack_topic(name)) as station:
            station.publish(topics.station_topic(name, "move"), {"id": name})
            station.receive()
    for _ in ("as written", "as an earlier release wrote them"):
        assert wait_for(lambda: health_of(rig, "left")).rejected == 1
        assert [entry.id for entry in rig.client.rejected(station="left")] == ["left"]
        rig.client.redis.delete(*map(keys.rejected_from, ("left", "right")))
        index_by_station(rig.client.redis)


def test_a_changed_container_reaches_the_station_that_packed_it(rig, tmp_path):
    crates = []
    with Agent("dock", rig.station("dock"), tmp_path / "o", on_container=crates.append) as agent:
        agent.send_many(Label(**stamp(), slab=f"D-{name}", variety=name) for name in "AB")
        agent.send(Pack(**stamp(), container="C-1", slabs=["D-A", "D-B"]))
        assert [alert.kind for alert in wait_for(lambda: crates)[-1].alerts] == ["mixed_crate"]


def test_an_agent_of_the_first_release_gets_new_alerts_under_a_kind_that_it_knows(rig):
    with Peer(rig.station("old"), topics.verdicts_topic("old")) as old:
        report(rig, old, "old", instance="0123456789ab")
        move = message("move", 0, slab="never seen", location="yard")
        old.publish(topics.station_topic("old", "move"), move.payload)
        [record] = json.loads(old.receive().payload)
    [alert] = rig.client.record("never seen").alerts
    assert [(a["kind"], a["text"]) for a in record["alerts"]] == [("unknown_stone", alert.text)]
