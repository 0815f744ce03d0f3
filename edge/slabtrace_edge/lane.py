"""Moves one lane of the outbox, the frames or all the rest, over a link of its own."""

import time
from collections.abc import Sequence
from hashlib import sha256

import msgspec

from slabtrace import topics, wire
from slabtrace.messages import Ack, Frame, Refusal
from slabtrace_edge.link import Link
from slabtrace_edge.outbox import Outbox, Slip
from slabtrace_edge.window import FRAMES, SMALL, Window

_HEADER_BYTES = 256  # more than a packet adds to its letter


class Lane:
    """Lives as long as its link. A new one starts at the head of the outbox."""

    def __init__(self, station: str, outbox: Outbox, link: Link, *, frames: bool) -> None:
        self.link = link
        self.stuck: str | None = None
        self._station = station
        self._outbox = outbox
        self._frames = frames
        self._window = Window(FRAMES if frames else SMALL)
        self._place = 0

    def push(self) -> None:
        """Sends what is overdue, and what is new as far as the window allows."""
        if self.link.unconfirmed:
            self._window.still_writing(time.monotonic())
        if self.link.room:
            self._publish(self._window.overdue(time.monotonic(), self.link.room))
        if room := min(self.link.room, self._window.pace.letters - len(self._window)):
            waiting = self._outbox.slips(frames=self._frames, after=self._place, limit=room)
            if slips := self._window.admitted(waiting):
                self._place = slips[-1].place
                self._publish([slip for slip in slips if self._fits(slip)])

    def settle(self, ack: Ack) -> tuple[list[Slip], list[Refusal]]:
        """The letters of this lane that the ack names, and the refusals among them, with IDs."""
        now = time.monotonic()
        done = [slip for id_ in ack.stored if (slip := self._window.answered(id_, now))]
        refusals = []
        for refusal in ack.rejected:
            id_ = refusal.id or self._window.id_of(refusal.sha256)
            if id_ and (slip := self._window.answered(id_, now)):
                done.append(slip)
                refusals.append(Refusal(id_, refusal.sha256, refusal.reason))
        return done, refusals

    def _fits(self, slip: Slip) -> bool:
        """A broker hangs up on a packet over its limit, which would block all behind it."""
        fits = slip.size + _HEADER_BYTES <= self.link.largest_packet
        if not fits:
            self.stuck = (
                f"a message of {slip.size:,} bytes stays in the outbox: "
                f"the broker takes only {self.link.largest_packet:,}"
            )
        return fits

    def _publish(self, slips: Sequence[Slip]) -> None:
        if not slips:
            return
        for slip, letter in zip(slips, self._outbox.letters(slips), strict=True):
            payload, properties = letter.fields, None
            if letter.image is not None:
                frame = msgspec.json.decode(letter.fields, type=Frame)
                payload, properties = letter.image, wire.frame_properties(frame)
            self._window.sent(slip, sha256(payload).hexdigest(), time.monotonic())
            self.link.publish(topics.station_topic(self._station, letter.kind), payload, properties)
