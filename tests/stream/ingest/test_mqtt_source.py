"""The MQTT source: abandoned sessions, and odd packets."""

import json
from contextlib import contextmanager

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from slabtrace import Client
from slabtrace.mqtt import topics
from slabtrace.storage import keys
from slabtrace.storage.connection import connect
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_stream.ingest.lanes import Lane
from slabtrace_stream.ingest.mqtt_source import MqttSource
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from tests.support.line import message
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

LANE = Lane("readings", frames=False, batch=10)


@contextmanager
def subscribed(plant, kept, *, shared):
    """Gives a function that takes one step."""
    reporter = HeartbeatReporter(connect(plant.servers().redis_url), "test", [])
    with MqttSource(plant, LANE, reporter, kept.extend, shared=shared) as source:
        wait_for(lambda: source.step(0.05) or reporter.heartbeat.connected, "the subscription")
        yield lambda: source.step(0.01)


@pytest.mark.parametrize(("left", "stays"), [(True, True), (False, True), (True, False)])
def test_what_the_broker_kept_for_a_process_that_has_gone_is_taken_over(bare_plant, left, stays):
    """One bridge fewer, and a change of runner in each direction. The station never resends."""
    redis, kept = connect(bare_plant.servers().redis_url), []
    with subscribed(bare_plant, [], shared=left):
        pass
    with Peer(add_station(bare_plant, "saw").broker, topics.ack_topic("saw")) as saw:
        ids = [str(n) for n in range(95)]
        for id_ in ids:
            move = message("move", 0, id=id_, slab="S1", location="yard")
            saw.publish(topics.station_topic("saw", "move"), move.payload)
        with subscribed(bare_plant, kept, shared=stays) as step:
            wait_for(
                lambda: step() or redis.zcard(f"{keys.MQTT_SESSIONS}:readings") == 1, "the takeover"
            )
            assert [fact.message.id for fact in kept] == ids
            acked = []
            while len(acked) < len(ids):
                acked += json.loads(saw.receive().payload)["stored"]
            assert acked == ids

            for id_ in ("next", "last"):  # the old session takes no share of these
                move = message("move", 1, id=id_, slab="S1", location="lorry")
                saw.publish(topics.station_topic("saw", "move"), move.payload)
            wait_for(lambda: step() or len(kept) == len(ids) + 2, "both new messages")


def test_no_packet_that_the_broker_passes_holds_up_the_next(bare_plant):
    odd = Properties(PacketTypes.PUBLISH)
    odd.ContentType, odd.UserProperty = "\ufeff", [("slab", "\ufeffS1"), ("\ufeff", "")]
    kept, label = [], message("label", 0, id="odd", slab="S1", variety="Red")
    with (
        subscribed(bare_plant, kept, shared=False) as step,
        Peer(add_station(bare_plant, "saw").broker) as saw,
    ):
        for kind in ("label", "\ufeff", "", "k" * 60_000):
            saw.client.publish(topics.station_topic("saw", kind), label.payload, 1, False, odd)
        saw.client.publish(topics.station_topic("saw", "label"), b"", 0, True)
        label = message("label", 0, id="next", slab="S1", variety="Red")
        saw.publish(topics.station_topic("saw", "label"), label.payload)
        wait_for(lambda: step() or len(kept) == 2, "both sound messages")
    assert [fact.message.id for fact in kept] == ["odd", "next"]
    assert Client(bare_plant.servers().redis_url).health().rejected == 4
