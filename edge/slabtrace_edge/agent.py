"""Delivers a station's messages to the server at least once, through a durable outbox."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from slabtrace import limits
from slabtrace.config.settings import Broker
from slabtrace.errors import BadInput, Unavailable
from slabtrace.messages import Frame, Message, Refusal
from slabtrace.mqtt import codec, topics
from slabtrace.records import Container, Record
from slabtrace_edge.delivery.clock import ClockCorrection
from slabtrace_edge.delivery.outbox import DEFAULT_RESERVE_BYTES, Outbox, OutboxEntry
from slabtrace_edge.delivery.publisher import OutboxPublisher
from slabtrace_edge.health import StationWarnings

log = logging.getLogger(__name__)

Outgoing = Message | tuple[Frame, bytes]
"""A message, or a frame with its image."""

_REFUSALS_KEPT = 10_000


class Agent:
    """Sends messages as the station `name`. Any thread may use it.

    `on_record` and `on_container` get each record that this station's messages changed, and
    `on_refusal` each rejection, all on the agent's own thread. With `announce` off it publishes
    no status, for a one-off sender beside the real station.

    Times count as read from this machine's clock, and are corrected where that is wrong.
    """

    def __init__(
        self,
        name: str,
        broker: Broker,
        outbox_path: Path,
        stage: str | None = None,
        on_record: Callable[[Record], None] | None = None,
        *,
        on_container: Callable[[Container], None] | None = None,
        on_refusal: Callable[[Refusal], None] | None = None,
        announce: bool = True,
        reserve_bytes: int = DEFAULT_RESERVE_BYTES,
    ) -> None:
        self.name = topics.check_station_name(name)
        self.outbox = Outbox(outbox_path, reserve_bytes)
        self.health = StationWarnings()
        self._stage = stage
        self._clock = ClockCorrection(self.outbox)
        self._on_refusal = on_refusal or _log_refusal
        self._refusals: deque[Refusal] = deque(maxlen=_REFUSALS_KEPT)
        self._publisher = OutboxPublisher(
            name,
            broker,
            self.outbox,
            self._clock,
            self.health,
            stage=stage,
            announce=announce,
            on_record=on_record,
            on_container=on_container,
            on_refusal=self._refused,
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        self._publisher.start()

    def close(self) -> None:
        """What is still waiting stays in the outbox for the next run."""
        self._publisher.stop()
        self.outbox.close()

    def send(self, message: Message, image: bytes | None = None) -> None:
        """On return the message is on disk. It never waits for the network."""
        self._put([self._entry(message, image)], None)

    def send_many(self, messages: Iterable[Outgoing], *, source: str | None = None) -> bool:
        """Keeps all or none, in one commit. False where this `source` was sent before."""
        pairs = (each if isinstance(each, tuple) else (each, None) for each in messages)
        return self._put([self._entry(*pair) for pair in pairs], source)

    def drain(self, timeout: float = 30) -> list[Refusal]:
        """Waits for the outbox to empty, and gives the refusals since the last call.

        Raises Unavailable once the server has answered nothing for `timeout` seconds.
        """
        with self._publisher.progress:
            while waiting := self.outbox.count:
                if not self._publisher.progress.wait(timeout):
                    cause = "; ".join(self.health.warnings()) or "the server does not answer"
                    raise Unavailable(f"{cause} (not yet delivered: {waiting:,})")
        return [self._refusals.popleft() for _ in range(len(self._refusals))]

    def _put(self, entries: list[OutboxEntry], source: str | None) -> bool:
        self._clock.before_put()
        taken = self.outbox.put(entries, source)
        self._publisher.wake()
        return taken

    def _entry(self, message: Message, image: bytes | None) -> OutboxEntry:
        if isinstance(message, Frame) != (image is not None):
            raise BadInput("a frame needs its image, and no other message has one")
        if self._stage and message.stage is None:
            message = replace(message, stage=self._stage)
        entry = OutboxEntry(message.id, message.kind, codec.encode(message), image)
        size = len(entry.fields if image is None else image)
        limit = limits.MAX_JSON_BYTES if image is None else limits.MAX_IMAGE_BYTES
        if size > limit:
            raise BadInput(f"the {message.kind} has {size:,} bytes, and the limit is {limit:,}")
        return entry

    def _refused(self, refusal: Refusal) -> None:
        self._refusals.append(refusal)
        self._on_refusal(refusal)


def _log_refusal(refusal: Refusal) -> None:
    log.warning("the server rejected the message %s: %s", refusal.id, refusal.reason)
