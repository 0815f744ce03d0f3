"""Takes stations' messages from the broker in batches, and confirms them only when told to.

It runs on the caller's thread, so an error ends the process instead of leaving it unresponsive.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Self

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.messages import Ack
from slabtrace.mqtt import topics
from slabtrace.mqtt.connection import BrokerConnection, publish_in_parts
from slabtrace.mqtt.packets import Publication
from slabtrace_stream.ingest.validation import Delivery

KEEPALIVE_S = 60
_RECONNECT_S = 0.2
_QUIET_S = 0.2
_log = logging.getLogger(__name__)


class Subscriber:
    """A persistent session. What it has not confirmed, the broker sends again.

    Args:
        other_filters: Those that an earlier run may have left in the session.
        wanted: Whether a kind is this subscriber's. Others are confirmed and dropped.
        window: The most messages that the broker may have in flight, which bounds memory.
    """

    def __init__(
        self,
        broker: Broker,
        client_id: str,
        filters: Sequence[str],
        other_filters: Sequence[str],
        *,
        wanted: Callable[[str], bool],
        window: int,
    ) -> None:
        self.subscribed = False
        self.ended = False
        self._broker, self._client_id, self._window = broker, client_id, window
        self._filters, self._other_filters = filters, other_filters
        self._wanted = wanted
        self._link: BrokerConnection | None = None
        self._unconfirmed: list[int] = []
        self._last_failure: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()

    def take(self, limit: int, wait_s: float) -> list[Delivery]:
        """What has arrived, up to `limit`. It waits for the first message only, never for more."""
        try:
            link = self._link or self._connect(self._filters)
            deliveries = self._read(link, limit, wait_s)
        except Unavailable as error:
            self._disconnect()
            self._warn(str(error))
            time.sleep(_RECONNECT_S)
            return []
        if link.ready and not self.subscribed:
            if link.denied:
                raise SlabtraceError(link.denied)
            if self._other_filters:
                link.unsubscribe(self._other_filters)
            self.subscribed, self._last_failure = True, None
        elif link.denied:
            self._warn(link.denied)
        return deliveries

    def leftovers(self, limit: int) -> Iterator[list[Delivery]]:
        """Ends the session, and gives what the broker had queued for it. `finish` each batch.

        It gives up, and leaves `ended` false, if the link breaks or the session's owner returns.
        """
        try:
            link, busy = self._connect(()), True
            while busy:
                # The broker answers this after the messages that it had ready.
                link.unsubscribe([*self._filters, *self._other_filters])
                busy, quiet_at = False, time.monotonic() + _QUIET_S
                while link.unsubscribing or not (busy or time.monotonic() > quiet_at):
                    deliveries = self._read(link, limit, _QUIET_S)
                    busy |= bool(self._unconfirmed or link.unconfirmed)
                    yield deliveries
        except Unavailable as error:
            self._warn(str(error))
        else:
            self.ended, self._link = link.close(end_session=True), None

    def finish(self, acks: Mapping[str, Ack]) -> None:
        """Answers the stations, then lets the broker forget all that was taken."""
        if link := self._link:
            publish_acks(link, acks)
            link.confirm(self._unconfirmed)
            link.flush()
        self._unconfirmed.clear()

    def _connect(self, filters: Sequence[str]) -> BrokerConnection:
        self._link = BrokerConnection(
            self._broker,
            self._client_id,
            keepalive_s=KEEPALIVE_S,
            topics=filters,
            session_window=self._window,
        )
        return self._link

    def _disconnect(self) -> None:
        if self._link:
            self._link.close()
        self._link, self.subscribed = None, False
        self._unconfirmed.clear()  # a broker that lost its state gives these numbers to others

    def _read(self, link: BrokerConnection, limit: int, wait_s: float) -> list[Delivery]:
        BrokerConnection.wait([link], wait_s)
        messages = link.exchange(limit)
        self._unconfirmed += [message.packet_id for message in messages]
        return deliveries_of(messages, self._wanted)

    def _warn(self, failure: str) -> None:
        if failure != self._last_failure:
            _log.warning("%s: %s", self._client_id, failure)
        self._last_failure = failure


def deliveries_of(messages: Iterable[Publication], wanted: Callable[[str], bool]) -> list[Delivery]:
    deliveries = []
    for message in messages:
        station, kind = topics.split_topic(message.topic)
        if wanted(kind):
            deliveries.append(Delivery(station, kind, message.payload, message.properties))
    return deliveries


def publish_acks(link: BrokerConnection, acks: Mapping[str, Ack]) -> None:
    for station, ack in acks.items():
        publish_in_parts(link, topics.ack_topic(station), ack, _halves)


def _halves(ack: Ack) -> list[Ack]:
    stored, rejected = ack.stored, ack.rejected
    if len(stored) + len(rejected) < 2:
        return []
    first, second = (len(stored) + 1) // 2, len(rejected) // 2
    return [Ack(stored[:first], rejected[:second]), Ack(stored[first:], rejected[second:])]
