"""The plant folder, its Redis, TLS, and servers given by URL."""

import socket
import ssl
import subprocess
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from redis import AuthenticationError, Redis

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Settings
from slabtrace.errors import BadInput, SlabtraceError, Unavailable
from slabtrace.storage.connection import connect
from slabtrace_app.servers.embedded import mosquitto, redis_server
from slabtrace_app.servers.running import ANY_PORTS
from slabtrace_app.servers.setup import certificates
from slabtrace_app.servers.setup.existing import broker_from_url
from slabtrace_app.servers.setup.folder import addresses, initialise
from slabtrace_app.servers.setup.logins import is_accepted
from slabtrace_app.servers.setup.state import read_state
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_edge.settings import read_station
from tests.support.plant import SLABTRACE, bare_servers, children, slabtrace
from tests.support.waiting import wait_for


def test_redis_is_durable_and_needs_its_password(bare_plant):
    with connect(bare_plant.servers().redis_url) as redis:
        assert redis.config_get("appendonly", "appendfsync", "maxmemory-policy", "bind") == {
            "appendonly": "yes",
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
            "bind": "127.0.0.1",
        }
    with pytest.raises(AuthenticationError):
        Redis("127.0.0.1", read_state(bare_plant).network.redis_port, retry=None).ping()


def plant_with_a_record(folder):
    """Gives its append-only file."""
    with bare_servers(folder) as plant, connect(plant.servers().redis_url) as redis:
        redis.set("slab", "kept")
    return next(folder.glob("redis/appendonlydir/*.incr.aof"))


@pytest.mark.parametrize(
    "tail",
    [b"*3\r\n$3\r\nSET\r\n$4\r\nsl", b"*3\r\n$3\r\nSE" + bytes(200_000), b"*1\r\n$5\r\nMULTI\r\n"],
    ids=["half a command", "unwritten blocks", "half a transaction"],
)
def test_redis_recovers_from_a_torn_write(tmp_path, tail):
    journal = plant_with_a_record(tmp_path)
    journal.write_bytes(journal.read_bytes() + tail)
    with bare_servers(tmp_path) as plant, connect(plant.servers().redis_url) as redis:
        assert redis.get("slab") == b"kept"


def test_redis_with_damage_in_the_middle_is_left_untouched(tmp_path):
    journal = plant_with_a_record(tmp_path)
    damaged = journal.read_bytes().replace(b"*3", b"??")
    journal.write_bytes(damaged)
    with pytest.raises(SlabtraceError, match="redis does not start"), bare_servers(tmp_path):
        pass
    assert journal.read_bytes() == damaged


def test_folder_is_private_and_remembers(tmp_path):
    plant = Plant(tmp_path / "plant")
    first = initialise(plant, ANY_PORTS)
    assert initialise(plant, {"mqtt_port": None}) == first == initialise(plant, ANY_PORTS)
    assert plant.folder.stat().st_mode & 0o777 == 0o700
    assert plant.servers_file.stat().st_mode & 0o777 == 0o600


def test_starter_settings_show_the_defaults(tmp_path):
    plant = Plant(tmp_path)
    initialise(plant, ANY_PORTS)
    assert plant.settings() == Settings()
    lines = plant.settings_file.read_text().splitlines()
    plant.settings_file.write_text("\n".join(line[1:] for line in lines if line[:2] != "# "))
    assert plant.settings().varieties[0].colour_code == "red-white"
    assert replace(plant.settings(), store_url=None, varieties=[]) == Settings()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mqtt_port": 70_000}, "not a port"),
        ({"mqtt_port": 20_001, "http_port": 20_001}, "two servers"),
        ({"listen": "everywhere"}, "IP address"),
        ({"address": "plant\nallow_anonymous true"}, "host name"),
        ({"mqtt_url": "http://u:secret@127.0.0.1"}, "MQTT URL"),
        ({"mqtt_url": "mqtt://u:secret/x@127.0.0.1"}, "MQTT URL"),
        ({"mqtt_url": "mqtts://127.0.0.1?ca=missing.pem"}, "no certificate"),
        ({"redis_url": "127.0.0.1:6379"}, "Redis URL"),
        ({"redis_url": "redis://:secret@127.0.0.1?colour=red"}, "Redis URL"),
    ],
)
def test_bad_network_is_refused_and_not_remembered(tmp_path, changes, cause):
    plant = Plant(tmp_path)
    before = initialise(plant, ANY_PORTS)
    with pytest.raises(BadInput, match=cause) as refusal:
        initialise(plant, changes)
    assert "secret" not in str(refusal.value)
    assert initialise(plant, {}) == before


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(min_size=1), st.text(min_size=1))
def test_mqtt_url_carries_any_login(username, password):
    broker = broker_from_url(f"mqtts://{quote(username, '')}:{quote(password, '')}@[::1]")
    assert (broker.username, broker.password) == (username, password)
    assert (broker.host, broker.port, broker.tls) == ("::1", 8883, True)


def test_listening_beyond_loopback_means_tls_and_passwords(tmp_path):
    """Only writes the settings: nothing listens."""
    plant = Plant(tmp_path)
    wide = {"listen": "0.0.0.0", "redis_listen": "0.0.0.0", "address": "plant.test", "tls": False}
    servers = initialise(plant, wide)
    assert servers.http_url == "https://plant.test:8080"
    assert servers.redis_url.startswith("rediss://")
    assert all(broker.ca and broker.password for broker in servers.brokers.values())
    assert "certfile" in (tmp_path / "mosquitto/mosquitto.conf").read_text()
    assert "\nport 0\n" in (tmp_path / "redis/redis.conf").read_text()
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(servers.http_certificate)


def test_tls_station_gets_all_that_it_needs(tmp_path):
    initialise(Plant(tmp_path / "other"), ANY_PORTS | {"tls": True})
    other_authority = (tmp_path / "other" / certificates.AUTHORITY_FILE).read_text()
    with bare_servers(tmp_path / "plant", tls=True, address="localhost") as plant:
        broker = read_station(add_station(plant, "saw").settings_file).broker
        assert is_accepted(broker)
        for wrong in (replace(broker, tls=False, ca=None), replace(broker, ca=other_authority)):
            with pytest.raises(Unavailable):
                is_accepted(wrong)
        strict = ssl.create_default_context(cadata=broker.ca)
        strict.verify_flags |= ssl.VERIFY_X509_STRICT
        with socket.create_connection(("127.0.0.1", broker.port)) as link:
            strict.wrap_socket(link, server_hostname="localhost").close()


def test_certificate_is_renewed_under_the_same_authority(tmp_path, monkeypatch):
    def issue(*hosts):
        certificates.ensure_certificates(tmp_path, hosts)
        names = (certificates.AUTHORITY_FILE, certificates.SERVER_FILE)
        return tuple((tmp_path / name).read_bytes() for name in names)

    first = issue("plant.test")
    assert issue("plant.test") == first
    renamed = issue("yard.test")
    monkeypatch.setattr(certificates, "RENEW_AFTER", timedelta(0))
    authorities, servers = zip(first, renamed, issue("yard.test"), strict=True)
    assert (len(set(authorities)), len(set(servers))) == (1, 3)


def test_existing_servers_are_used_over_tls(tmp_path):
    with bare_servers(tmp_path / "their plant", tls=True, redis_host="localhost") as theirs:
        redis_url, office = theirs.servers().redis_url, theirs.servers().brokers["office"]
        place = f"127.0.0.1:{office.port}?ca={theirs.folder / certificates.AUTHORITY_FILE}"
        urls = {"redis_url": redis_url, "mqtt_url": f"mqtts://office:{office.password}@{place}"}
        with bare_servers(tmp_path / "ours", **urls) as ours:
            assert redis_url.startswith("rediss://")
            assert set(children(ours)) == {"keeper"}
            assert (ours.servers().redis_url, ours.servers().brokers["relay"]) == (
                redis_url,
                office,
            )
            assert "@" not in str(addresses(ours))
            with pytest.raises(BadInput, match="manage its logins there"):
                add_station(ours, "saw")
        wrong = bare_servers(tmp_path / "ours", mqtt_url=f"mqtts://office:wrong@{place}")
        with pytest.raises(Unavailable, match="refuses the user"), wrong:
            pass


@pytest.mark.parametrize("setting", [("appendonly", "no"), ("maxmemory-policy", "allkeys-lru")])
def test_existing_redis_that_would_lose_records_is_refused(bare_plant, tmp_path, setting):
    url = bare_plant.servers().redis_url
    connect(url).config_set(*setting)
    with pytest.raises(BadInput, match=setting[0]), bare_servers(tmp_path / "b", redis_url=url):
        pass


def test_existing_redis_that_syncs_late_is_warned_of(bare_plant, tmp_path, caplog):
    url = bare_plant.servers().redis_url
    connect(url).config_set("appendfsync", "everysec")
    with bare_servers(tmp_path / "b", redis_url=url):
        assert "appendfsync always" in caplog.text


def test_servers_run_as_separate_services(tmp_path):
    plant = Plant(tmp_path)
    slabtrace("init", "--plant", tmp_path, "--mqtt-port=0", "--redis-port=0", "--http-port=0")
    with ExitStack() as stack:
        for name in ("mosquitto", "redis"):
            service = subprocess.Popen([*SLABTRACE, "serve", name, "--plant", tmp_path])
            stack.enter_context(service)
            stack.callback(service.terminate)
        wait_for(lambda: redis_server.is_ready(plant.servers().redis_url))
        wait_for(lambda: mosquitto.is_ready(read_state(plant).network))
        assert is_accepted(add_station(plant, "saw").broker)
        with pytest.raises(Unavailable, match="already running"), bare_servers(tmp_path):
            pass
    assert service.returncode == 0
    assert not redis_server.is_ready(plant.servers().redis_url)
