"""How each user reaches the broker, and whether the broker lets them in."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Broker
from slabtrace.errors import Unavailable
from slabtrace.mqtt.client import mqtt_client
from slabtrace_app.servers.setup import acl
from slabtrace_app.servers.setup.certificates import AUTHORITY_FILE
from slabtrace_app.servers.setup.network import Network, host_and_port
from slabtrace_app.servers.setup.state import State

ANSWER_WITHIN_S = 20


class LoginRefused(Unavailable):
    """The broker runs, and does not accept this user and password."""


def login(plant: Plant, network: Network, username: str, password: str, *, inner: bool) -> Broker:
    """`inner` is for the plant's own processes; others use its public address."""
    return Broker(
        host=network.inner_mqtt_host if inner else network.public_host,
        port=network.mqtt_port,
        username=username,
        password=password,
        tls=network.uses_tls,
        ca=(plant.folder / AUTHORITY_FILE).read_text() if network.uses_tls else None,
    )


def role_login(plant: Plant, state: State, role: str, *, inner: bool = True) -> Broker:
    return login(plant, state.network, acl.username(role), state.roles[role], inner=inner)


@contextmanager
def logged_in(broker: Broker) -> Iterator[Client]:
    """A connected client, whose caller runs its loop."""
    place = f"the MQTT broker at {host_and_port(broker.host, broker.port)}"
    answers: list[ReasonCode] = []
    client = mqtt_client(broker)
    client.on_connect = lambda _client, _userdata, _flags, reason, _more: answers.append(reason)
    try:
        client.connect(broker.host, broker.port, keepalive=ANSWER_WITHIN_S)
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot reach {place}: {error}") from None
    try:
        deadline = time.monotonic() + ANSWER_WITHIN_S
        while not answers and time.monotonic() < deadline:
            if client.loop(0.1) != MQTTErrorCode.MQTT_ERR_SUCCESS:
                break
        if not answers:
            raise Unavailable(f"{place} does not answer in MQTT 5")
        if answers[0].is_failure:
            raise LoginRefused(f"{place} refuses the user {broker.username!r}: {answers[0]}")
        yield client
    finally:
        client.disconnect()


def is_accepted(broker: Broker) -> bool:
    try:
        with logged_in(broker):
            return True
    except LoginRefused:
        return False
