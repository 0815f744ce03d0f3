"""Takes stations' messages from the broker in batches, and confirms them only when told to.

It runs on the caller's thread, so an error ends the process instead of leaving it deaf.
"""

import logging
import select
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import msgspec
from paho.mqtt.client import MQTT_ERR_SUCCESS, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError
from slabtrace.messages import Ack
from slabtrace.mqtt import topics
from slabtrace.mqtt.client import mqtt_client
from slabtrace_stream.ingest.validation import Delivery

_KEEPALIVE_S = 60
_NEVER_EXPIRES = 0xFFFFFFFF
_RECONNECT_S = 0.2
_log = logging.getLogger(__name__)


class Subscriber:
    """A lasting session on `topic_filter`. What it has not confirmed, the broker sends again.

    Args:
        wanted: Whether a kind is this subscriber's. Others are confirmed and dropped.
        window: The most messages that the broker may have in flight, which bounds memory.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        topic_filter: str,
        *,
        wanted: Callable[[str], bool],
        window: int,
    ) -> None:
        self.subscribed = False
        self.ended = False
        self._unsubscribed = False
        self._filter = topic_filter
        self._wanted = wanted
        self._deliveries: list[Delivery] = []
        self._unconfirmed: list[tuple[int, int]] = []
        self._warned = False
        session = Properties(PacketTypes.CONNECT)
        session.SessionExpiryInterval = _NEVER_EXPIRES
        session.ReceiveMaximum = window
        self._client = client = mqtt_client(broker, client_id, manual_ack=True)
        client.max_inflight_messages = 0
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_unsubscribe = self._on_unsubscribe
        client.on_message = self._on_message
        client.connect_async(
            broker.host, broker.port, _KEEPALIVE_S, clean_start=False, properties=session
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()

    def take(self, limit: int, wait_s: float) -> list[Delivery]:
        """What has arrived, up to `limit`. It waits for the first message only, never for more."""
        if self._client.socket() is None and not self._reconnect():
            return []
        return self._read(limit, wait_s)

    def leftovers(self, limit: int) -> Iterator[list[Delivery]]:
        """Ends the session, and gives what the broker had queued for it. `finish` each batch.

        It gives up, and leaves `ended` false, if the link breaks or the session's owner returns.
        """
        client = self._client
        client.on_connect = None
        if not self._reconnect():
            return
        while client.socket() is not None:
            # The broker answers this after the messages that it had ready, so it marks their end.
            self._unsubscribed, anything = False, False
            client.unsubscribe(self._filter)
            while client.socket() is not None and not self._unsubscribed:
                deliveries = self._read(limit, _RECONNECT_S)
                anything |= bool(self._unconfirmed)
                yield deliveries
            if self._unsubscribed and not anything:
                forget = Properties(PacketTypes.DISCONNECT)
                forget.SessionExpiryInterval = 0
                self.ended = client.disconnect(properties=forget) == MQTT_ERR_SUCCESS
                return

    def finish(self, acks: Mapping[str, Ack]) -> None:
        """Answers the stations, then lets the broker forget all that was taken."""
        for station, ack in acks.items():
            self._client.publish(topics.ack_topic(station), msgspec.json.encode(ack), qos=1)
        for mid, qos in self._unconfirmed:
            self._client.ack(mid, qos)
        self._unconfirmed.clear()

    def _read(self, limit: int, wait_s: float) -> list[Delivery]:
        client = self._client
        client.loop(wait_s)
        while len(self._unconfirmed) < limit and self._readable():
            if client.loop_read() != MQTT_ERR_SUCCESS:
                break
        self.subscribed &= client.socket() is not None
        taken, self._deliveries = self._deliveries, []
        return taken

    def _readable(self) -> bool:
        link: Any = self._client.socket()
        if link is None:
            return False
        return bool(select.select([link], [], [], 0)[0] or getattr(link, "pending", int)())

    def _reconnect(self) -> bool:
        self.subscribed = False
        self._unconfirmed.clear()  # a broker that lost its state gives these numbers to others
        try:
            self._client.reconnect()
        except OSError as error:
            self._warn(f"Cannot reach the broker: {error}")
            return False
        return True

    def _warn(self, text: str) -> None:
        if not self._warned:
            _log.warning("%s", text)
        self._warned = True
        time.sleep(_RECONNECT_S)

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _props: Any) -> None:
        if reason.is_failure:
            self._warn(f"The broker refused the connection: {reason}")
        else:
            self._warned = False
            client.subscribe(self._filter, qos=1)

    def _on_subscribe(self, _client: Any, _data: Any, _mid: int, reasons: Any, _props: Any) -> None:
        if reasons[0].is_failure:
            raise SlabtraceError(f"the broker refused to subscribe to {self._filter}: {reasons[0]}")
        self.subscribed = True

    def _on_unsubscribe(self, *_: object) -> None:
        self._unsubscribed = True

    def _on_message(self, _client: Any, _data: Any, message: MQTTMessage) -> None:
        self._unconfirmed.append((message.mid, message.qos))
        station, kind = topics.split_topic(message.topic)
        if kind not in ("ack", "status") and self._wanted(kind):
            properties = dict(getattr(message.properties, "UserProperty", ()))
            self._deliveries.append(Delivery(station, kind, bytes(message.payload), properties))
