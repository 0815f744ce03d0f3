"""Heartbeats and a plant's health in Prometheus's text format. deploy/alerts.yml watches them."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

from slabtrace.health import LATENCY_BOUNDS_S, Health, Heartbeat

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_LABELS = ("role", "process")
_OF_A_HEARTBEAT = (
    (CounterMetricFamily, "messages", "messages", "Messages handled"),
    (CounterMetricFamily, "rejects", "rejected", "Messages refused as bad input"),
    (GaugeMetricFamily, "healthy", "healthy", "1 while it is connected and makes progress"),
    (GaugeMetricFamily, "lag_seconds", "lag_s", "Age of the oldest message in hand"),
    (GaugeMetricFamily, "lag_records", "behind", "Kafka records that wait for this worker"),
)
_OF_THE_PLANT = (
    ("ready", "ready", "1 while readings and frames both reach Redis, with no problem"),
    ("slabs", "slabs", "Records of blocks, slabs and pieces"),
    ("set_aside", "rejected", "Messages that are rejected, or wait for replay"),
    ("stale_records", "stale", "Records that wait to be judged again"),
)


def process_metrics(heartbeats: Sequence[Heartbeat]) -> bytes:
    return generate_latest(_Families(_of_heartbeats(heartbeats)))


def plant_metrics(health: Health) -> bytes:
    """Every process and station, so that Prometheus needs only one target."""
    return process_metrics(health.processes) + generate_latest(_Families(_of_plant(health)))


@dataclass
class _Families:
    families: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


def _of_heartbeats(heartbeats: Sequence[Heartbeat]) -> Iterator[Metric]:
    labelled = [
        (("+".join(heartbeat.roles), heartbeat.name), heartbeat) for heartbeat in heartbeats
    ]
    for kind, name, attribute, text in _OF_A_HEARTBEAT:
        family = kind(f"slabtrace_{name}", text, labels=_LABELS)
        for labels, heartbeat in labelled:
            family.add_metric(labels, float(getattr(heartbeat, attribute)))
        yield family
    latency = HistogramMetricFamily(
        "slabtrace_latency_seconds", "From taking a message in to having it durable", labels=_LABELS
    )
    for labels, heartbeat in labelled:
        bounds = map(floatToGoString, LATENCY_BOUNDS_S)
        buckets = list(zip(bounds, accumulate(heartbeat.latencies), strict=False))
        latency.add_metric(labels, buckets, heartbeat.latency_sum_s)
    yield latency


def _of_plant(health: Health) -> Iterator[Metric]:
    for name, attribute, text in _OF_THE_PLANT:
        yield GaugeMetricFamily(f"slabtrace_{name}", text, float(getattr(health, attribute)))
    statuses = {s.name: s.status for s in health.stations if s.status}
    yield _by_station("online", "0 once it has gone", {n: s.online for n, s in statuses.items()})
    backlogs = {s.name: s.backlog for s in health.stations if s.backlog is not None}
    yield _by_station("backlog", "Messages that it has yet to send, where known", backlogs)
    ages_s = {name: statuses[name].backlog_age_s for name in backlogs}
    yield _by_station("backlog_age_seconds", "Age of the oldest of those", ages_s)
    ages_s = {s.name: s.message_age_s for s in health.stations if s.message_age_s is not None}
    yield _by_station("message_age_seconds", "Age of its last message on arrival", ages_s)
    heard = {s.name: s.last_heard.timestamp() for s in health.stations if s.last_heard}
    silences_s = {name: time.time() - at for name, at in heard.items()}
    yield _by_station("silence_seconds", "Time since its last message", silences_s)


def _by_station(name: str, text: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"slabtrace_station_{name}", text, labels=["station"])
    for station, value in values.items():
        family.add_metric([station], float(value))
    return family
