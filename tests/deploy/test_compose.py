"""No Docker engine is needed, and so the image itself is not run."""

import json
import re
import ssl
from urllib.request import Request, urlopen

import pytest

from slabtrace import Client
from slabtrace.config.plant import Plant
from slabtrace.mqtt import topics
from slabtrace_app.servers.setup.certificates import AUTHORITY_FILE
from slabtrace_app.servers.setup.stations import add_station
from tests.deploy.compose import ROOT, PlainCompose, services
from tests.support.line import message
from tests.support.maven import missing_tools
from tests.support.mqtt import Peer
from tests.support.plant import slabtrace
from tests.support.waiting import wait_for

ALWAYS = {"init", "mosquitto", "redis", "relay", "learn", "dashboard"}
CLUSTER = {"init-kafka", "format-kafka", "kafka", "bridge", "worker", "frame-worker"}


def test_each_profile_has_one_runner():
    assert set(services()) == ALWAYS | {"readings", "frames"}
    assert set(services("cluster")) == ALWAYS | CLUSTER
    assert set(services("demo")) == ALWAYS | {"readings", "frames", "demo"}


def test_no_root_no_password_no_floating_image_and_no_unchecked_service():
    found = services("*")
    awaited = {
        name
        for service in found.values()
        for name, wait in service.get("depends_on", {}).items()
        if wait["condition"] == "service_completed_successfully"
    }
    for name, service in found.items():
        assert (service["user"], service["cap_drop"]) == ("1000:1000", ["ALL"])
        assert re.search(r":\d+\.\d+\.\d+$", service["image"])
        assert ("healthcheck" in service) != (name in awaited), name
        settings = {key for key, value in service.get("environment", {}).items() if value}
        assert not re.search("pass|secret", f"{settings} {service['command']}", re.IGNORECASE)
    assert {name for name in found if "ports" in found[name]} == {"mosquitto", "dashboard", "demo"}
    assert "plant" not in [volume["source"] for volume in found["demo"]["volumes"]]


def test_the_tests_run_the_kafka_that_compose_does():
    version = services("cluster")["kafka"]["image"].partition(":")[2]
    assert f"<version>{version}</version>" in (ROOT / "tests/support/kafka.pom.xml").read_text()


@pytest.mark.timeout(900)
def test_the_services_own_commands_make_a_plant_that_can_grow_into_a_cluster(tmp_path):
    if reason := missing_tools():
        pytest.skip(reason)
    plant = Plant(tmp_path / "plant")
    with PlainCompose(tmp_path) as compose:
        compose.up()
        saw = add_station(plant, "saw").broker
        assert saw.tls
        assert plant.servers().redis_url.startswith("rediss://")
        check_a_label_is_recorded(plant, saw, "by the lanes")

        compose.up("cluster")
        assert plant.servers().kafka_url.startswith("kafkas://")
        check_a_label_is_recorded(plant, saw, "by Faust")
        token = slabtrace("--plant", plant.folder, "token", "add", "prometheus").stdout.strip()
        wait_for(lambda: "slabtrace_ready 1.0" in scrape(plant, token), "the cluster in /metrics")


def check_a_label_is_recorded(plant, station, slab):
    with Peer(station, topics.ack_topic("saw")) as peer, Client.for_plant(plant.folder) as client:
        label = message("label", 0, id=slab, slab=slab, variety="Red")
        peer.publish(topics.station_topic("saw", "label"), label.payload)
        assert json.loads(peer.receive().payload)["stored"] == [slab]
        assert wait_for(lambda: client.records_of([slab]), slab)[0].variety == "Red"


def scrape(plant, token):
    request = Request(f"{plant.servers().http_url}/metrics")
    request.add_header("Authorization", f"Bearer {token}")
    trust = ssl.create_default_context(cafile=plant.folder / AUTHORITY_FILE)
    with urlopen(request, context=trust) as answer:
        return answer.read().decode()
