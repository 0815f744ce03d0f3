"""A plant on a broker of its own: HiveMQ, with a Receive Maximum of 10 and no access rules."""

import json

import pytest

from slabtrace.messages import Frame, Label, stamp
from slabtrace.mqtt import topics
from slabtrace.mqtt.connection import BrokerConnection
from slabtrace_edge.agent import Agent
from slabtrace_edge.simulator import instruments, stone
from slabtrace_stream.ingest.lanes import LANES
from tests.support.cluster import Rig
from tests.support.hivemq import hivemq
from tests.support.line import message
from tests.support.maven import missing_tools
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(bool(missing_tools()), reason=str(missing_tools()))
MAX_PACKET_BYTES = 60_000


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with hivemq(tmp_path_factory.mktemp("hivemq"), MAX_PACKET_BYTES) as login:
        yield login


@pytest.fixture(scope="module")
def rig(broker, tmp_path_factory):
    url = f"mqtt://{broker.host}:{broker.port}"
    with Rig(tmp_path_factory.mktemp("own") / "plant", mqtt_url=url) as rig:
        for name in LANES:
            rig.start(name, "lane", name)
        rig.start("relay", "relay")
        rig.wait_for_roles(*LANES, "relay")
        yield rig


def test_every_event_and_verdict_comes_once(rig, broker, tmp_path):
    """The verdicts together are larger than the broker's largest packet."""
    slabs, verdicts = [f"S-{n}" for n in range(300)], []
    image = instruments.photo(stone.Block("Silver Grey", 1).slab(0, "polished"), 0)[0]
    with (
        Peer(broker, topics.EVENTS) as events,
        Agent("saw", broker, tmp_path / "outbox", on_record=verdicts.append) as agent,
    ):
        agent.send_many(Label(**stamp(), slab=slab, variety="Red") for slab in slabs)
        assert agent.drain(60) == []
        seen = [json.loads(events.receive().payload)["slab"] for _ in slabs]
        wait_for(lambda: len(verdicts) >= len(slabs), "the verdicts")
        assert sorted(seen) == sorted(record.id for record in verdicts) == sorted(slabs)

        agent.send(Frame(**stamp(), slab="S-0"), image[:9000])
        assert "truncated" in agent.drain(60)[0].reason
    assert rig.client.health().ready


def test_more_stations_than_the_receive_maximum_all_get_their_acks(rig, broker):
    stations = [f"station-{n}" for n in range(40)]
    with Peer(broker, topics.ack_topic("+")) as acks:
        for name in stations:
            label = message("label", 0, slab=name, variety="Red")
            acks.publish(topics.station_topic(name, "label"), label.payload)
        acked = {topics.split_topic(acks.receive().topic)[0] for _ in stations}
    assert acked == set(stations)


def test_the_readings_lane_gets_no_frames(broker):
    filters = LANES["readings"].topic_filters(by_kind=True)
    link, received = BrokerConnection(broker, "lane", keepalive_s=60, topics=filters), []
    wait_for(lambda: link.exchange() or link.ready)
    for kind in ("frame", "ack", "move"):
        link.publish(topics.station_topic("saw", kind), b"{}")
    wait_for(lambda: received.extend(link.exchange()) or received)
    link.close()
    assert [each.topic for each in received] == [topics.station_topic("saw", "move")]


def test_an_unknown_kind_is_rejected(rig, broker):
    with Peer(broker, topics.ack_topic("yard")) as yard:
        yard.publish(topics.station_topic("yard", "spectra"), {"id": "1"})
        [refusal] = json.loads(yard.receive().payload)["rejected"]
    assert (refusal["id"], "unknown kind" in refusal["reason"]) == ("1", True)
