"""Moves one lane of the outbox, the frames or all the rest, over a link of its own."""

import time
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from slabtrace.messages import Ack, Frame, Refusal
from slabtrace.mqtt import codec, topics
from slabtrace_edge.delivery.connection import BrokerConnection
from slabtrace_edge.delivery.outbox import EntryRef, Outbox
from slabtrace_edge.delivery.send_window import FRAMES, SMALL, SendWindow

_HEADER_BYTES = 256  # more than a packet adds to its letter


class LanePublisher:
    """Lives as long as its link. A new one starts at the head of the outbox."""

    def __init__(
        self, station: str, outbox: Outbox, link: BrokerConnection, *, frames: bool
    ) -> None:
        self.link = link
        self.stuck: str | None = None
        self._station = station
        self._outbox = outbox
        self._frames = frames
        self._window = SendWindow(FRAMES if frames else SMALL)
        self._place = 0

    def push(self) -> None:
        """Sends what is overdue, and what is new as far as the window allows."""
        if self.link.unconfirmed:
            self._window.still_writing(time.monotonic())
        if self.link.room:
            self._publish(self._window.overdue(time.monotonic(), self.link.room))
        if room := min(self.link.room, self._window.pace.entries - len(self._window)):
            waiting = self._outbox.refs(frames=self._frames, after=self._place, limit=room)
            if refs := self._window.admitted(waiting):
                self._place = refs[-1].place
                self._publish([ref for ref in refs if self._fits(ref)])

    def settle(self, ack: Ack) -> tuple[list[EntryRef], list[Refusal]]:
        """The letters of this lane that the ack names, and the refusals among them, with IDs."""
        now = time.monotonic()
        done = [ref for id_ in ack.stored if (ref := self._window.answered(id_, now))]
        refusals = []
        for refusal in ack.rejected:
            id_ = refusal.id or self._window.id_of(refusal.sha256)
            if id_ and (ref := self._window.answered(id_, now)):
                done.append(ref)
                refusals.append(Refusal(id_, refusal.sha256, refusal.reason))
        return done, refusals

    def _fits(self, ref: EntryRef) -> bool:
        """A broker hangs up on a packet over its limit, which would block all behind it."""
        fits = ref.size + _HEADER_BYTES <= self.link.largest_packet
        if not fits:
            self.stuck = (
                f"a message of {ref.size:,} bytes stays in the outbox: "
                f"the broker takes only {self.link.largest_packet:,}"
            )
        return fits

    def _publish(self, refs: Sequence[EntryRef]) -> None:
        if not refs:
            return
        for ref, entry in zip(refs, self._outbox.entries(refs), strict=True):
            payload, properties = entry.fields, None
            if entry.image is not None:
                frame = msgspec.json.decode(entry.fields, type=Frame)
                payload, properties = entry.image, codec.frame_properties(frame)
            self._window.sent(ref, sha256(payload).hexdigest(), time.monotonic())
            self.link.publish(topics.station_topic(self._station, entry.kind), payload, properties)
