"""paho clients with a broker's login and TLS."""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion

from slabtrace.config.settings import Broker
from slabtrace.mqtt import packets

_READ_BYTES = 65536


def mqtt_client(broker: Broker, client_id: str = "", *, manual_ack: bool = False) -> Client:
    """A stock MQTT 5 client that is set up for `broker`, but not yet connected."""
    client = Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTProtocolVersion.MQTTv5,
        manual_ack=manual_ack,
    )
    _configure(client, broker)
    return client


class PacketClient(Client):
    """paho for the session, with PUBLISH and PUBACK left to `packets`. For one connection.

    This is the only code that relies on paho's private methods.

    Attributes:
        inbox: The messages received, which nothing has confirmed yet.
        pubacks: The reason code of each PUBACK received.
    """

    def __init__(self, broker: Broker, client_id: str) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5
        )
        _configure(self, broker)
        self.inbox: list[packets.Publication] = []
        self.pubacks: list[int] = []
        self._buffer, self._buffer_at = b"", 0
        self._would_block = False

    @property
    def has_buffered_input(self) -> bool:
        """Whether there are bytes to read of which the socket no longer tells."""
        link = self.socket()
        decrypted = isinstance(link, ssl.SSLSocket) and link.pending() > 0
        return decrypted or self._buffer_at < len(self._buffer)

    def next_packet_id(self) -> int:
        return self._mid_generate()

    def read_packets(self, limit: int) -> MQTTErrorCode:
        """Reads without waiting, until `inbox` holds `limit` messages."""
        code, self._would_block = MQTTErrorCode.MQTT_ERR_SUCCESS, False
        while not (code or self._would_block) and len(self.inbox) < limit:
            code = self.loop_read()
        return code

    def write_packets(self, data: bytes) -> MQTTErrorCode:
        """Sends encoded packets together. What the socket does not take now, paho sends later."""
        view: Any = memoryview(data)  # paho slices it after each partial write
        return self._packet_queue(packets.PUBLISH, view, 0, 1)

    def _handle_publish(self) -> MQTTErrorCode:
        packet = self._in_packet
        self.inbox.append(packets.decode_publish(packet["command"], packet["packet"]))
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _handle_pubackcomp(self, cmd: str) -> MQTTErrorCode:
        body = self._in_packet["packet"]
        self.pubacks.append(body[2] if len(body) > 2 else 0)
        return MQTTErrorCode.MQTT_ERR_SUCCESS

    def _sock_recv(self, bufsize: int) -> bytes:
        """paho asks for single bytes, which would cost four system calls for each packet."""
        if self._buffer_at >= len(self._buffer):
            try:
                self._buffer = super()._sock_recv(max(_READ_BYTES, min(bufsize, 16 * _READ_BYTES)))
            except BlockingIOError:
                self._would_block = True
                raise
            self._buffer_at = 0
        start = self._buffer_at
        self._buffer_at += bufsize
        return self._buffer[start : start + bufsize]


def _configure(client: Client, broker: Broker) -> None:
    client.username_pw_set(broker.username, broker.password)
    if broker.tls or broker.ca:
        client.tls_set_context(ssl.create_default_context(cadata=broker.ca))
    client.reconnect_delay_set(1, 4)
    client.on_socket_open = _disable_nagle


def _disable_nagle(_client: Client, _userdata: Any, link: Any) -> None:
    """Nagle's algorithm would hold a small packet for up to 40 ms."""
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
