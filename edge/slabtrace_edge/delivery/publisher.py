"""The agent's thread: it keeps the links up, empties the outbox and publishes the status."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import msgspec

from slabtrace.config.settings import Broker
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.messages import Ack, Refusal, Status, Time
from slabtrace.mqtt import codec, topics
from slabtrace.mqtt.connection import BrokerConnection
from slabtrace.mqtt.packets import Publication
from slabtrace.records import Container, Record
from slabtrace_edge.delivery.clock import WAIT_S, ClockCorrection
from slabtrace_edge.delivery.lane import LanePublisher
from slabtrace_edge.delivery.outbox import Outbox
from slabtrace_edge.delivery.presence import Presence
from slabtrace_edge.health import StationWarnings

log = logging.getLogger(__name__)

_TICK_S = 0.2
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.1, 2.0
_KEEPALIVE_S = 15
# A ping waits behind the photo that is being written, which can take minutes on a slow link.
_FRAMES_KEEPALIVE_S = 900
_SILENCE_S = 30
_STATUS_PROPERTIES = [(codec.AGENT_VERSION, "2")]


class OutboxPublisher(threading.Thread):
    """Frames have their own connection, so that a large one holds up no small message."""

    def __init__(
        self,
        station: str,
        broker: Broker,
        outbox: Outbox,
        clock: ClockCorrection,
        health: StationWarnings,
        *,
        stage: str | None,
        announce: bool,
        on_record: Callable[[Record], None] | None,
        on_container: Callable[[Container], None] | None,
        on_refusal: Callable[[Refusal], None],
    ) -> None:
        super().__init__(name=f"publisher of {station}", daemon=True)
        self.progress = threading.Condition()
        self._station, self._broker, self._outbox, self._health = station, broker, outbox, health
        self._stage, self._announce = stage, announce
        self._on_record, self._on_refusal = on_record, on_refusal
        self._on_container, self._clock = on_container, clock
        self._status_topic = topics.station_topic(station, "status")
        self._presence = Presence(station)
        self._lanes: list[LanePublisher] = []
        self._reported: list[str] = []
        self._answered_at = self._warnings_updated_at = time.monotonic()
        self._stopping = threading.Event()
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()
        self._wakeup_reader.setblocking(False)
        self._wakeup_writer.setblocking(False)

    def wake(self) -> None:
        with suppress(OSError):
            self._wakeup_writer.send(b".")

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        self.join()
        self._wakeup_reader.close()
        self._wakeup_writer.close()

    def run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._serve()
            except SlabtraceError as error:
                self._health.set("link", str(error))
            except Exception as error:
                log.exception("the connection failed, and starts again")
                self._health.set("link", f"the connection failed: {error!r}")
            while self._lanes:
                lane = self._lanes.pop()
                lane.link.close(with_will=lane.link.unconfirmed > 0 or not self._stopping.is_set())
            self._health.set("disk", self._outbox.warning())
            lasted = time.monotonic() - began > _LONGEST_RETRY_S
            retry_s = _FIRST_RETRY_S if lasted else min(2 * retry_s, _LONGEST_RETRY_S)
            self._stopping.wait(retry_s)

    def _serve(self) -> None:
        main = self._open_main()
        while not main.ready and not self._stopping.is_set():
            self._exchange()
        self._health.set("link", None)
        self._presence.changed()
        clock_deadline = time.monotonic() + WAIT_S
        while not self._stopping.is_set():
            if len(self._lanes) == 1 and self._outbox.refs(frames=True, after=0, limit=1):
                self._open_frames()
            self._update_warnings()
            if self._announce and main.room and self._presence.due():
                self._publish_status(online=True)
            if not (time.monotonic() < clock_deadline and self._clock.awaits_server()):
                for lane in self._lanes:
                    lane.push()
            self._exchange()
        if self._announce and main.ready:
            self._publish_offline(main)

    def _open_main(self) -> BrokerConnection:
        wanted = [topics.ack_topic(self._station)]
        wanted += [self._status_topic] if self._announce else []
        wanted += [topics.verdicts_topic(self._station)] if self._on_record else []
        wanted += [topics.containers_topic(self._station)] if self._on_container else []
        gone = Status(online=False, stage=self._stage, instance=self._presence.instance)
        link = BrokerConnection(
            self._broker,
            self._client_id("main"),
            keepalive_s=_KEEPALIVE_S,
            topics=wanted,
            optional_topics=[topics.CLOCK],
            will=(self._status_topic, codec.encode(gone)) if self._announce else None,
        )
        self._lanes.append(
            LanePublisher(self._station, self._outbox, self._clock, link, frames=False)
        )
        return link

    def _open_frames(self) -> None:
        link = BrokerConnection(
            self._broker, self._client_id("frames"), keepalive_s=_FRAMES_KEEPALIVE_S
        )
        self._lanes.append(
            LanePublisher(self._station, self._outbox, self._clock, link, frames=True)
        )

    def _client_id(self, lane: str) -> str:
        """Two agents with one name have different IDs, so the broker evicts neither."""
        return f"{self._station}-{self._presence.instance}-{lane}"

    def _exchange(self) -> None:
        links = [lane.link for lane in self._lanes]
        BrokerConnection.wait(links, _TICK_S, self._wakeup_reader)
        for link in links:
            for message in link.exchange():
                try:
                    self._receive(message)
                except (msgspec.MsgspecError, ValueError, RecursionError) as error:
                    log.warning("ignored a message on %s: %s", message.topic, error)

    def _receive(self, message: Publication) -> None:
        if message.topic == topics.ack_topic(self._station):
            self._settle(msgspec.json.decode(message.payload, type=Ack))
        elif message.topic == self._status_topic:
            if not message.retain:
                self._presence.heard(codec.decode_status(message.payload))
        elif message.topic == topics.CLOCK:
            server_time: datetime = msgspec.convert(message.payload.decode(), Time)
            self._clock.server.add_reading(server_time.timestamp())
        elif self._on_container and message.topic == topics.containers_topic(self._station):
            for container in msgspec.json.decode(message.payload, type=list[Container]):
                self._health.call(self._on_container, container)
        elif self._on_record:
            for record in msgspec.json.decode(message.payload, type=list[Record]):
                self._health.call(self._on_record, record)

    def _settle(self, ack: Ack) -> None:
        for lane in self._lanes:
            done, refusals = lane.settle(ack)
            for refusal in refusals:
                self._health.call(self._on_refusal, refusal)
            if done:
                self._outbox.remove(done)
                self._answered_at = time.monotonic()
                lane.link.denied = None
                with self.progress:
                    self.progress.notify_all()

    def _update_warnings(self) -> None:
        """Brings the warnings up to date, a few times a second at most."""
        now = time.monotonic()
        if now - self._warnings_updated_at < _TICK_S:
            return
        self._warnings_updated_at = now
        self._outbox.purge()
        silent = min(now - self._answered_at, self._outbox.age_s()) > _SILENCE_S
        troubles = [text for lane in self._lanes if (text := lane.link.denied or lane.stuck)]
        self._health.set("broker", troubles[0] if troubles else None)
        self._health.set("server", "the server does not answer; messages wait" if silent else None)
        self._health.set("disk", self._outbox.warning())
        self._health.set("clock", self._clock.warning())
        self._health.set("duplicate", self._presence.warning())
        if (warnings := self._health.warnings()) != self._reported:
            self._reported = warnings
            self._presence.changed()

    def _publish_status(self, *, online: bool) -> None:
        status = Status(
            online=online,
            time=datetime.now(UTC) + timedelta(seconds=self._clock.server.offset_s() or 0),
            stage=self._stage,
            instance=self._presence.instance,
            backlog=self._outbox.count,
            backlog_age_s=round(self._outbox.age_s(), 1),
            warnings=self._health.warnings(),
        )
        self._lanes[0].link.publish(
            self._status_topic, codec.encode(status), _STATUS_PROPERTIES, retain=True
        )

    def _publish_offline(self, main: BrokerConnection) -> None:
        """Where the broker does not confirm this in time, the will says it instead."""
        deadline = time.monotonic() + 2
        with suppress(Unavailable):
            self._publish_status(online=False)
            while main.unconfirmed and time.monotonic() < deadline:
                self._exchange()
