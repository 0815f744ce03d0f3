"""One connection to the broker, which keeps to the limits that the broker announces.

Its owner's thread drives it. A broken one is thrown away with all that it had queued, and the
owner decides what to send again.
"""

import logging
import selectors
import socket
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.mqtt import packets
from slabtrace.mqtt.client import PacketClient
from slabtrace.mqtt.packets import Publication

T = TypeVar("T")
Split = Callable[[T], Sequence[T]]

_MAX_IN_FLIGHT = 256
_MAX_PACKET_BYTES = 2**28
_NEVER_EXPIRES = 0xFFFFFFFF
_FIRST_FAILURE_CODE = 0x80
_DISCONNECT_WITH_WILL = 4
_log = logging.getLogger(__name__)


class PacketTooLarge(SlabtraceError):
    """The broker would close the connection on this message, so it is not sent."""


class BrokerConnection:
    """The constructor and `exchange` raise Unavailable where the connection fails.

    Args:
        topics: Subscribed to in this order, at `qos`. `ready` is set once all are answered.
        optional_topics: Subscribed to first, at QoS 0. The broker may refuse them.
        session_window: Makes the session outlast the connection. The caller then confirms messages
            with `confirm`, and the broker sends at most this many that are unconfirmed.
        max_incoming_bytes: The broker drops larger messages instead of sending them here.

    Attributes:
        unconfirmed: The QoS 1 messages that are queued here or await their PUBACK.
        denied: The broker's latest refusal of a subscription or a message.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        *,
        keepalive_s: int,
        topics: Sequence[str] = (),
        optional_topics: Sequence[str] = (),
        qos: int = 1,
        will: tuple[str, bytes] | None = None,
        session_window: int | None = None,
        max_incoming_bytes: int | None = None,
    ) -> None:
        self.ready = False
        self.unsubscribing = False
        self.unconfirmed = 0
        self.denied: str | None = None
        self._where = f"the broker at {broker.host}:{broker.port}"
        self._topics, self._optional_topics, self._qos = topics, optional_topics, qos
        self._subscriptions: dict[int | None, Sequence[str]] = {}
        self._lasting = session_window is not None
        self._quota = self._in_flight = 0
        self._max_packet_bytes, self._may_retain = _MAX_PACKET_BYTES, True
        self._queue: deque[tuple[bytes, bool]] = deque()  # packets, and whether they use quota
        self._failure: str | None = None
        self._client = client = PacketClient(broker, client_id)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_subscribe, client.on_unsubscribe = self._on_subscribe, self._on_unsubscribe
        if will:
            client.will_set(*will, qos=1, retain=True)
        terms = Properties(PacketTypes.CONNECT)
        if self._lasting:
            terms.SessionExpiryInterval, terms.ReceiveMaximum = _NEVER_EXPIRES, session_window
        if max_incoming_bytes:
            terms.MaximumPacketSize = max_incoming_bytes
        try:
            client.connect(
                broker.host,
                broker.port,
                keepalive_s,
                clean_start=not self._lasting,
                properties=terms,
            )
        except (OSError, ValueError) as error:
            raise Unavailable(f"cannot reach {self._where}: {error}") from None

    @property
    def room(self) -> int:
        """How many more messages the broker will take now. Any others wait in a queue."""
        return max(0, self._quota - self.unconfirmed) if self.ready else 0

    def publish(
        self,
        topic: str,
        payload: bytes,
        properties: Iterable[tuple[str, str]] = (),
        *,
        qos: int = 1,
        retain: bool = False,
        expiry_s: int | None = None,
    ) -> None:
        """Queues a message for the next `flush` or `exchange`. One at QoS 0 goes first."""
        packet_id = self._client.next_packet_id() if qos else 0
        retain &= self._may_retain
        try:
            packet = packets.encode_publish(
                topic, payload, packet_id, properties, retain=retain, expiry_s=expiry_s
            )
        except OverflowError:
            raise PacketTooLarge("a topic or a property is too long for MQTT") from None
        if len(packet) > self._max_packet_bytes:
            raise PacketTooLarge(
                f"a message has {len(packet):,} bytes, and the broker takes only "
                f"{self._max_packet_bytes:,}"
            )
        if qos:
            self.unconfirmed += 1
            self._queue.append((packet, True))
        else:
            self._queue.appendleft((packet, False))

    def confirm(self, packet_ids: Iterable[int]) -> None:
        """Queues the PUBACKs that let the broker forget messages, behind all that is published."""
        if data := packets.encode_pubacks(packet_ids):
            self._queue.append((data, False))

    def unsubscribe(self, topics: Sequence[str]) -> None:
        """`unsubscribing` stays true until the broker has answered."""
        self.unsubscribing = True
        self._client.unsubscribe(list(topics))

    def flush(self) -> None:
        """Writes the queue, as far as the broker's Receive Maximum allows."""
        queue, due = self._queue, []
        while queue and not (queue[0][1] and self._in_flight >= self._quota):
            packet, uses_quota = queue.popleft()
            self._in_flight += uses_quota
            due.append(packet)
        if due:
            self._client.write_packets(b"".join(due))

    def exchange(self, limit: int = 1000) -> list[Publication]:
        """Reads and writes what it can without waiting, and gives up to `limit` messages."""
        client = self._client
        self._check(client.read_packets(limit))
        messages, client.inbox = client.inbox, []
        self._count_pubacks()
        if not self._lasting:
            self.confirm(message.packet_id for message in messages)
        self.flush()
        self._check(client.loop_write() or client.loop_misc())
        return messages

    def close(self, *, with_will: bool = False, end_session: bool = False) -> bool:
        """Whether the broker could still be told."""
        code = _DISCONNECT_WITH_WILL if with_will else 0
        terms = Properties(PacketTypes.DISCONNECT)
        if end_session:
            terms.SessionExpiryInterval = 0
        result = self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, identifier=code), terms)
        if link := self._client.socket():
            link.close()
        return result == MQTTErrorCode.MQTT_ERR_SUCCESS

    @staticmethod
    def wait(
        links: Sequence["BrokerConnection"], timeout_s: float, wakeup: socket.socket | None = None
    ) -> None:
        """Returns when a connection has work, `wakeup` has been written to, or the time is up."""
        with selectors.DefaultSelector() as selector:
            for link in links:
                link.flush()
                client = link._client
                connection: Any = client.socket()
                if connection is None or client.has_buffered_input:
                    return
                writing = selectors.EVENT_WRITE if client.want_write() else 0
                selector.register(connection, selectors.EVENT_READ | writing)
            if wakeup:
                selector.register(wakeup, selectors.EVENT_READ)
            selector.select(timeout_s)
        if wakeup:
            with suppress(BlockingIOError):
                wakeup.recv(4096)

    def _count_pubacks(self) -> None:
        codes, self._client.pubacks = self._client.pubacks, []
        self.unconfirmed -= len(codes)
        self._in_flight -= len(codes)
        if (worst := max(codes, default=0)) >= _FIRST_FAILURE_CODE:
            self.denied = (
                f"{self._where} turns this login's messages away "
                f"({ReasonCode(PacketTypes.PUBACK, identifier=worst)}): "
                "check that its name and login belong together"
            )

    def _check(self, code: MQTTErrorCode) -> None:
        if self._failure:
            raise Unavailable(f"{self._where} {self._failure}")
        if code != MQTTErrorCode.MQTT_ERR_SUCCESS:
            raise Unavailable(f"lost the connection to {self._where}")

    # The callbacks raise nothing, so that no error can vanish inside paho.

    def _on_connect(self, client: Any, _: Any, _flags: Any, code: ReasonCode, terms: Any) -> None:
        if code.is_failure:
            self._failure = f"refuses this login: {code}"
            return
        if getattr(terms, "MaximumQoS", 1) < 1:
            self._failure = "does not offer QoS 1, which Slabtrace needs"
            return
        self._quota = min(_MAX_IN_FLIGHT, getattr(terms, "ReceiveMaximum", _MAX_IN_FLIGHT))
        self._max_packet_bytes = getattr(terms, "MaximumPacketSize", _MAX_PACKET_BYTES)
        self._may_retain = bool(getattr(terms, "RetainAvailable", True))
        if self._optional_topics:
            _, packet_id = client.subscribe([(topic, 0) for topic in self._optional_topics])
            self._subscriptions[packet_id] = ()
        if self._topics:
            _, packet_id = client.subscribe([(topic, self._qos) for topic in self._topics])
            self._subscriptions[packet_id] = self._topics
        self.ready = not self._subscriptions

    def _on_subscribe(self, _client: Any, _: Any, id_: int, codes: Any, _terms: Any) -> None:
        for topic, code in zip(self._subscriptions.pop(id_, ()), codes, strict=False):
            if code.is_failure:
                self.denied = f"{self._where} will not let this login read {topic}: {code}"
        self.ready = not self._subscriptions

    def _on_unsubscribe(self, *_: object) -> None:
        self.unsubscribing = False

    def _on_disconnect(self, _client: Any, _: Any, flags: Any, code: Any, _terms: Any) -> None:
        if flags.is_disconnect_packet_from_server and not self._failure:
            self._failure = f"closed the connection: {code}"


def publish_in_parts(link: BrokerConnection, topic: str, value: T, split: Split[T]) -> None:
    """Publishes `value` as JSON, or its parts where it is too large for the broker.

    What `split` cannot divide any further is logged and left out, so that it holds up nothing.
    """
    try:
        link.publish(topic, msgspec.json.encode(value))
    except PacketTooLarge as error:
        if not (parts := split(value)):
            _log.error("Not published on %.200s: %s", topic, error)
        for part in parts:
            publish_in_parts(link, topic, part, split)
