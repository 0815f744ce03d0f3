import json
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from slabtrace.health import STUCK_S, Health, Heartbeat, StationHealth, takes_messages
from slabtrace.messages import Status
from slabtrace.storage.connection import connect
from slabtrace_app.servers.setup.network import free_port
from slabtrace_stream.operations.heartbeat import HeartbeatReporter
from slabtrace_stream.operations.metrics import plant_metrics


def samples(text):
    """By name, then the labels' values."""
    families = text_string_to_metric_families(text.decode())
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def get(url):
    try:
        with urlopen(url) as answer:
            return answer.status, answer.read()
    except HTTPError as error:
        return error.code, error.read()


def test_a_process_answers_for_itself_even_without_redis():
    with HeartbeatReporter(
        connect(f"redis://127.0.0.1:{free_port()}"), "worker", ["frames"]
    ) as reporter:
        url, labels = reporter.heartbeat.url, (reporter.heartbeat.name, "frames")
        assert url.startswith("http://127.0.0.1:")
        assert get(f"{url}/health")[0] == 503
        reporter.set_connected(True)
        with reporter.batch(3, waited_s=100):
            assert samples(get(f"{url}/metrics")[1])["slabtrace_lag_seconds", *labels] >= 100
        found = samples(get(f"{url}/metrics")[1])
        assert found["slabtrace_messages_total", *labels] == 3
        assert found["slabtrace_lag_seconds", *labels] == 0
        assert found["slabtrace_latency_seconds_bucket", "60.0", *labels] == 0
        assert found["slabtrace_latency_seconds_bucket", "+Inf", *labels] == 3
        assert (get(f"{url}/health")[0], get(f"{url}/other")[0]) == (200, 404)
        reporter.set_trouble("the disk is full")
        status, body = get(f"{url}/health")
        troubles = {heartbeat["name"]: heartbeat["trouble"] for heartbeat in json.loads(body)}
        assert (status, troubles[reporter.heartbeat.name]) == (503, "the disk is full")


def test_the_plants_metrics_show_silent_and_lagging_stations():
    odd_name = 'saw"} 1\nother'
    stations = [
        StationHealth(name=odd_name, last_heard=datetime.now(UTC) - timedelta(hours=2)),
        StationHealth(name="yard", status=Status(online=False, backlog=7), backlog=7),
    ]
    found = samples(plant_metrics(Health(rejected=4, stations=stations)))
    assert 7200 <= found["slabtrace_station_silence_seconds", odd_name] < 8000
    assert found["slabtrace_station_online", "yard"] == 0
    assert found["slabtrace_station_backlog", "yard"] == 7
    assert (found["slabtrace_ready",], found["slabtrace_set_aside",]) == (0, 4)


@pytest.mark.parametrize(
    ("roles", "stuck_s", "ready"),
    [
        ("readings frames", 0, True),
        ("readings frames", STUCK_S, False),
        ("readings relay", 0, False),
        ("bridge-readings bridge-frames worker-readings", 0, False),
        ("bridge-readings bridge-frames worker-readings worker-frames", 0, True),
    ],
)
def test_a_plant_takes_messages_when_each_lane_reaches_redis(roles, stuck_s, ready):
    heartbeats = [
        Heartbeat(name=r, roles=[r], connected=True, stuck_s=stuck_s) for r in roles.split()
    ]
    assert takes_messages(heartbeats) is ready
