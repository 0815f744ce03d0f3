"""MQTT topics. Slab IDs are any text, so they never appear in one."""

import re

from slabtrace.errors import BadInput

ROOT = "slabtrace/v1"
EVENTS = f"{ROOT}/events"
CLOCK = f"{ROOT}/clock"

_STATION_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def station_topic(station: str, kind: str) -> str:
    """Where a station publishes one kind of message. Either part may be the wildcard `+`."""
    return f"{ROOT}/stations/{station}/{kind}"


def ack_topic(station: str) -> str:
    return station_topic(station, "ack")


def verdicts_topic(station: str) -> str:
    """Where a station gets, as a JSON list, the records that its own messages changed."""
    return f"{ROOT}/verdicts/{station}"


def containers_topic(station: str) -> str:
    """The same for the records of crates and bundles."""
    return f"{ROOT}/containers/{station}"


def split_topic(topic: str) -> tuple[str, str]:
    """The station and kind that a station's topic names."""
    _, station, kind = topic.rsplit("/", 2)
    return station, kind


def check_station_name(name: str) -> str:
    """A station's name goes into topics, access rules and file names, so it is kept plain."""
    if not _STATION_NAME.fullmatch(name):
        raise BadInput(
            f"{name!r} cannot name a station: use up to 64 letters, digits, '.', '_' or '-', "
            "starting with a letter or digit"
        )
    return name
