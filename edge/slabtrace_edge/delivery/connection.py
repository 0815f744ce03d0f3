"""One connection to the broker, driven by its owner's thread.

A broken link is thrown away, and with it paho's own queue: the outbox alone says what goes again.
"""

import select
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from slabtrace.config.settings import Broker
from slabtrace.errors import Unavailable
from slabtrace.mqtt.client import mqtt_client

_MOST_UNCONFIRMED = 256


class BrokerConnection:
    """Every method raises Unavailable once the connection is gone.

    The callbacks only take notes, so that no error can vanish inside paho.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        *,
        keepalive_s: int,
        topics: Sequence[str] = (),
        will: tuple[str, bytes] | None = None,
    ) -> None:
        self.ready = False
        self.unconfirmed = 0
        self.largest_packet = 2**28
        self.denied: str | None = None
        self._where = f"the broker at {broker.host}:{broker.port}"
        self._topics = topics
        self._quota = _MOST_UNCONFIRMED
        self._inbox: list[MQTTMessage] = []
        self._refusal: str | None = None
        self._client = client = mqtt_client(broker, client_id)
        client.max_inflight_messages = 0  # `room` keeps to the broker's own limit instead
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_publish = self._confirmed
        client.on_message = lambda _client, _data, message: self._inbox.append(message)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            client.connect(broker.host, broker.port, keepalive_s, clean_start=True)
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot reach {self._where}: {error}") from None

    @property
    def room(self) -> int:
        """How many more messages the broker will take now."""
        return max(0, self._quota - self.unconfirmed) if self.ready else 0

    def publish(
        self,
        topic: str,
        payload: bytes,
        properties: list[tuple[str, str]] | None = None,
        *,
        retain: bool = False,
    ) -> None:
        extra = None
        if properties:
            extra = Properties(PacketTypes.PUBLISH)
            extra.UserProperty = properties
        self.unconfirmed += 1
        self._check(self._client.publish(topic, payload, 1, retain, extra).rc)

    def exchange(self) -> list[MQTTMessage]:
        """Reads and writes what it can without waiting, and gives the messages that came."""
        for step in (self._client.loop_read, self._client.loop_write, self._client.loop_misc):
            self._check(step())
        messages, self._inbox = self._inbox, []
        return messages

    def close(self, *, with_will: bool) -> None:
        reason = ReasonCode(PacketTypes.DISCONNECT, identifier=4 if with_will else 0)
        self._client.disconnect(reason)
        if connection := self._client.socket():
            connection.close()

    @staticmethod
    def wait(
        links: Sequence["BrokerConnection"], timeout_s: float, notifier: socket.socket | None = None
    ) -> None:
        """Returns when a link has work, `bell` rings or the time is up."""
        poll = select.poll()
        for link in links:
            connection: Any = link._client.socket()
            if connection is None or (
                isinstance(connection, ssl.SSLSocket) and connection.pending()
            ):
                return
            poll.register(connection, select.POLLIN | select.POLLOUT * link._client.want_write())
        if notifier:
            poll.register(notifier, select.POLLIN)
        poll.poll(timeout_s * 1000)
        if notifier:
            with suppress(BlockingIOError):
                notifier.recv(4096)

    def _check(self, code: MQTTErrorCode) -> None:
        if self._refusal:
            raise Unavailable(f"{self._where} refuses this station's login: {self._refusal}")
        if code != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise Unavailable(f"lost the connection to {self._where}")

    def _connected(
        self, _client: Any, _data: Any, _flags: Any, code: ReasonCode, terms: Any
    ) -> None:
        if code.is_failure:
            self._refusal = str(code)
            return
        self._quota = min(self._quota, getattr(terms, "ReceiveMaximum", self._quota))
        self.largest_packet = getattr(terms, "MaximumPacketSize", self.largest_packet)
        if self._topics:
            self._client.subscribe([(topic, 1) for topic in self._topics])
        else:
            self.ready = True

    def _subscribed(
        self, _client: Any, _data: Any, _mid: int, codes: list[ReasonCode], _: Any
    ) -> None:
        self.ready = True
        for topic, code in zip(self._topics, codes, strict=False):
            if code.is_failure:
                self.denied = f"{self._where} will not let this station read {topic}: {code}"

    def _confirmed(self, _client: Any, _data: Any, _mid: int, code: ReasonCode, _: Any) -> None:
        self.unconfirmed -= 1
        if code.is_failure:
            self.denied = (
                f"{self._where} turns this station's messages away ({code}): "
                "check that its name and login belong together"
            )
