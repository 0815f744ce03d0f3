"""An MQTT 5 client with the login, TLS and reconnection that every process here wants."""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from slabtrace.config.settings import Broker


def mqtt_client(broker: Broker, client_id: str = "", *, manual_ack: bool = False) -> Client:
    """A client that is set up for `broker`, but not yet connected."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTProtocolVersion.MQTTv5,
        manual_ack=manual_ack,
    )
    client.username_pw_set(broker.username, broker.password)
    if broker.tls or broker.ca:
        client.tls_set_context(ssl.create_default_context(cadata=broker.ca))
    client.reconnect_delay_set(1, 4)
    client.on_socket_open = _send_at_once
    return client


def _send_at_once(_client: Client, _userdata: Any, link: Any) -> None:
    """Nagle's algorithm would hold a small packet for up to 40 ms."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
