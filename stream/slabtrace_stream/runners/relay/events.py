"""Publishes events, and gives each station the records that its messages changed."""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import TypeVar

from msgspec.structs import replace

from slabtrace.mqtt import topics
from slabtrace.mqtt.connection import BrokerConnection, publish_in_parts
from slabtrace.records import AnyEvent, Container, ContainerChanged, Record, SlabChanged

T = TypeVar("T")

# The agent of release 0.1 ignores a whole list of records if one has any other kind in it.
_FIRST_ALERTS = frozenset(
    ("mismatch", "unknown_stone", "doubtful_packed", "doubtful_shipped", "mixed_crate", "off_shade")
)
_FIRST_FLAGS = frozenset(
    (
        *("future_time", "reused_id", "cycle", "second_parent", "activity_after_cut"),
        *("activity_after_leaving", "unknown_colour_code", "conflicting_label"),
    )
)


def publish_events(
    link: BrokerConnection, events: Sequence[AnyEvent], first_release: Set[str]
) -> None:
    """Verdicts go first, as operators wait for them. `first_release` names stations that run it."""
    changed: dict[str, dict[str, Record | Container]] = defaultdict(dict)
    for event in events:
        if isinstance(event, SlabChanged):
            for station in event.stations:
                record = _downgraded(event.record) if station in first_release else event.record
                changed[topics.verdicts_topic(station)][event.slab] = record
        elif isinstance(event, ContainerChanged):
            for station in event.stations:
                changed[topics.containers_topic(station)][event.container] = event.record
    for topic, records in changed.items():
        publish_in_parts(link, topic, list(records.values()), _halves)
    for event in events:
        publish_in_parts(link, topics.EVENTS, event, lambda _event: ())


def _halves(items: list[T]) -> list[list[T]]:
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


def _downgraded(record: Record) -> Record:
    """That station shows only an alert's text, so the text goes under a kind that it knows."""
    return replace(
        record,
        alerts=[
            alert if alert.kind in _FIRST_ALERTS else replace(alert, kind="unknown_stone")
            for alert in record.alerts
        ],
        flags=[flag for flag in record.flags if flag.kind in _FIRST_FLAGS],
    )
