"""Logins and topic rights, on a real Mosquitto."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, NotFound, Unavailable
from slabtrace.mqtt import topics
from slabtrace.mqtt.topics import station_topic
from slabtrace_app.servers.embedded import mosquitto
from slabtrace_app.servers.running import ANY_PORTS
from slabtrace_app.servers.setup.folder import initialise
from slabtrace_app.servers.setup.logins import is_accepted, role_login
from slabtrace_app.servers.setup.state import read_state
from slabtrace_app.servers.setup.stations import add_station, list_stations, revoke_station
from slabtrace_edge.settings import read_station
from tests.support.mqtt import Peer
from tests.support.plant import bare_servers, kill_child
from tests.support.waiting import wait_for

ANY = station_topic("+", "+")


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    with bare_servers(tmp_path_factory.mktemp("access")) as plant:
        yield plant


def login(plant, name):
    state = read_state(plant)
    return (
        role_login(plant, state, name) if name in state.roles else add_station(plant, name).broker
    )


def test_login_needs_the_password(plant):
    saw = login(plant, "saw")
    assert is_accepted(saw)
    assert not is_accepted(replace(saw, password="wrong"))
    assert not is_accepted(replace(saw, username=None, password=None))


@pytest.mark.parametrize(
    ("name", "topic", "allowed"),
    [
        ("saw", station_topic("saw", "spectrum"), True),
        ("saw", station_topic("saw", "spektrum"), True),
        ("saw", station_topic("yard", "move"), False),
        ("saw", topics.ack_topic("yard"), False),
        ("saw", topics.EVENTS, False),
        ("saw", topics.verdicts_topic("saw"), False),
        ("office", station_topic("office", "decide"), True),
        ("readings", topics.ack_topic("saw"), True),
        ("readings", station_topic("saw", "label"), False),
        ("relay", topics.EVENTS, True),
        ("relay", topics.CLOCK, True),
        ("events", topics.EVENTS, False),
        ("events", station_topic("_events", "label"), False),
    ],
)
def test_publish_is_held_to_own_topics(plant, name, topic, allowed):
    answers = []
    with Peer(login(plant, name)) as peer:
        peer.client.on_publish = lambda _c, _u, _mid, reason, _p: answers.append(reason)
        peer.publish(topic, b"{}")
    assert answers[0].is_failure is not allowed


TRAFFIC = [
    ("saw", station_topic("saw", "spectrum")),
    ("saw", station_topic("saw", "frame")),
    ("saw", station_topic("saw", "status")),
    ("yard", station_topic("yard", "status")),
    ("frames", topics.ack_topic("saw")),
    ("readings", topics.ack_topic("yard")),
    ("relay", topics.verdicts_topic("saw")),
    ("relay", topics.verdicts_topic("yard")),
    ("relay", topics.EVENTS),
    ("relay", topics.CLOCK),
]


@pytest.mark.parametrize(
    ("name", "subscription", "heard"),
    [
        ("saw", "#", [2, 4, 6, 9]),
        ("readings", ANY, [0, 2, 3, 4, 5]),
        ("frames", "#", [1]),
        ("readings", f"$share/bridges/{ANY}", [0, 2, 3, 4, 5]),
        ("relay", "#", [2, 3]),
        ("events", "#", [8]),
    ],
)
def test_subscriber_hears_only_its_own(plant, name, subscription, heard):
    with Peer(login(plant, name), subscription) as listener:
        for payload, steps in ((b"first", TRAFFIC), (b"last", [TRAFFIC[heard[0]]])):
            for sender, topic in steps:
                with Peer(login(plant, sender)) as peer:
                    peer.publish(topic, payload)
        received = []
        while (message := listener.receive()).payload == b"first":
            received.append(message.topic)
    assert received == [TRAFFIC[index][1] for index in heard]


def test_add_at_the_same_time_keeps_every_station(plant):
    names = [f"line-{number}" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        added = list(pool.map(lambda name: add_station(plant, name, "polishing"), names))
    assert all(is_accepted(station.broker) for station in added)
    assert dict.fromkeys(names, "polishing").items() <= list_stations(plant).items()


def test_add_again_keeps_the_password_and_the_edited_file(plant):
    first = add_station(plant, "packer", "packing")
    edited = first.settings_file.read_text() + '\n[scanner]\nport = "/dev/ttyACM1"\n'
    first.settings_file.write_text(edited)

    again = add_station(plant, "packer")
    assert (again.broker, again.stage, again.is_new) == (first.broker, "packing", False)
    assert first.settings_file.read_text() == edited

    add_station(plant, "packer", 'crates "east"')
    settings = read_station(first.settings_file)
    assert (settings.stage, settings.broker) == ('crates "east"', first.broker)
    assert [old.read_text() for old in first.settings_file.parent.glob("packer.*.old")] == [edited]


@pytest.mark.parametrize("name", ["", "a/b", "+", "_readings", "Office", "SAW", "a\nuser b", "a:b"])
def test_add_refuses_a_name(plant, name):
    add_station(plant, "saw")
    before = list_stations(plant)
    with pytest.raises(BadInput):
        add_station(plant, name)
    assert list_stations(plant) == before


def test_revoke_cuts_off_that_station_alone(bare_plant):
    lost, kept = (add_station(bare_plant, name).broker for name in ("lost", "kept"))
    with Peer(lost) as cut_off, Peer(kept) as other, Peer(login(bare_plant, "relay"), ANY) as relay:
        revoke_station(bare_plant, "lost")
        wait_for(lambda: not cut_off.client.is_connected(), "the station to be cut off")
        assert not is_accepted(lost)
        assert json.loads(relay.receive().payload)["online"] is False
        other.publish(station_topic("kept", "status"), {})
        assert relay.receive().topic == station_topic("kept", "status")
    with pytest.raises(NotFound, match="no station 'lost'"):
        revoke_station(bare_plant, "lost")
    assert add_station(bare_plant, "lost").broker.password != lost.password


def test_add_on_a_stopped_plant_is_valid_at_its_start(tmp_path):
    with pytest.raises(Unavailable, match="no plant is set up"):
        add_station(Plant(tmp_path), "saw")
    initialise(Plant(tmp_path), ANY_PORTS)
    saw = add_station(Plant(tmp_path), "saw")
    with bare_servers(tmp_path):
        assert is_accepted(saw.broker)


def test_broker_queues_for_an_absent_lane_across_a_reload_and_a_restart(tmp_path):
    count = 12_000  # more than may be in flight, and than Mosquitto would queue by default
    with bare_servers(tmp_path) as plant:
        lane = login(plant, "readings")
        Peer(lane, ANY, session="lane").close()
        with Peer(login(plant, "saw")) as saw:
            for number in range(count):
                saw.publish(station_topic("saw", "move"), str(number), wait=number % 500 == 499)
    with bare_servers(tmp_path), Peer(lane, session="lane") as back:
        assert [int(back.receive().payload) for _ in range(count)] == list(range(count))


def test_add_while_the_broker_restarts_is_not_missed(bare_plant):
    kill_child(bare_plant, "mosquitto", wait=False)
    saw = add_station(bare_plant, "saw")
    wait_for(lambda: mosquitto.is_ready(read_state(bare_plant).network))
    assert wait_for(lambda: is_accepted(saw.broker))
