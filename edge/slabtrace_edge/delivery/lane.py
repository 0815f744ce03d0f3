"""Publishes one lane of the outbox, the frames or all the rest, over its own connection."""

import time
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from slabtrace.messages import Ack, Refusal
from slabtrace.mqtt import codec, topics
from slabtrace.mqtt.connection import BrokerConnection, PacketTooLarge
from slabtrace_edge.delivery.clock import ClockCorrection
from slabtrace_edge.delivery.outbox import EntryRef, Outbox
from slabtrace_edge.delivery.send_window import FRAMES, SMALL, SendWindow


class LanePublisher:
    """Lives as long as its link. A new one starts at the head of the outbox."""

    def __init__(
        self,
        station: str,
        outbox: Outbox,
        clock: ClockCorrection,
        link: BrokerConnection,
        *,
        frames: bool,
    ) -> None:
        self.link = link
        self.stuck: str | None = None
        self._station = station
        self._outbox = outbox
        self._clock = clock
        self._frames = frames
        self._window = SendWindow(FRAMES if frames else SMALL)
        self._place = 0

    def push(self) -> None:
        """Sends what is overdue, and what is new as far as the window allows."""
        if self.link.unconfirmed:
            self._window.still_writing(time.monotonic())
        if self.link.room:
            self._publish(self._window.overdue(time.monotonic(), self.link.room))
        if room := min(self.link.room, self._window.limits.entries - len(self._window)):
            waiting = self._outbox.refs(frames=self._frames, after=self._place, limit=room)
            if refs := self._window.admitted(waiting):
                self._place = refs[-1].place
                self._publish(refs)

    def settle(self, ack: Ack) -> tuple[list[EntryRef], list[Refusal]]:
        """The entries of this lane that the ack names, and the refusals among them, with IDs."""
        now = time.monotonic()
        done = [ref for id_ in ack.stored if (ref := self._window.answered(id_, now))]
        refusals = []
        for refusal in ack.rejected:
            id_ = refusal.id or self._window.id_of(refusal.sha256)
            if id_ and (ref := self._window.answered(id_, now)):
                done.append(ref)
                refusals.append(Refusal(id_, refusal.sha256, refusal.reason))
        return done, refusals

    def _publish(self, refs: Sequence[EntryRef]) -> None:
        if not refs:
            return
        for ref, entry in zip(refs, self._outbox.entries(refs), strict=True):
            payload, properties = entry.fields, []
            if entry.image is not None:
                # Not as a Frame: the server judges it, whichever release stored it.
                fields = msgspec.json.decode(entry.fields)
                payload, properties = entry.image, codec.frame_properties(fields)
            if offset_s := self._clock.offset_s(ref):
                properties.append((codec.CLOCK_OFFSET, str(offset_s)))
            topic = topics.station_topic(self._station, entry.kind)
            try:
                self.link.publish(topic, payload, properties)
            except PacketTooLarge as error:
                self.stuck = f"{error}, so it stays in the outbox"
            else:
                self._window.sent(ref, sha256(payload).hexdigest(), time.monotonic())
