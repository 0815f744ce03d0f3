"""Faust's Kafka consumer, made to commit only what Redis has.

Faust's own bookkeeping can pass over a record. It drops what it fetches during a rebalance and
seeks back only where an offset was committed before; it then takes the hole for compaction, and
commits past it. So the topics are read with Faust's acks off, and the offsets are kept here.
"""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from slabtrace.errors import SlabtraceError

_log = logging.getLogger(__name__)


class Offsets:
    """Records must come with no hole, and be recorded in the order in which they came."""

    def __init__(self) -> None:
        self.joined = False
        self.recorded: dict[TP, int] = {}
        self._expected: dict[TP, int] = {}

    def start_at(self, positions: Mapping[TP, int]) -> None:
        self.joined = True
        self._expected = dict(positions)
        self.recorded = dict(positions)

    def note_taken(self, message: Message) -> None:
        expected = self._expected.get(message.tp, 0)
        if message.offset > expected:
            raise SlabtraceError(
                f"offsets {expected} to {message.offset - 1} of {message.topic}, partition "
                f"{message.partition}, did not arrive: the next start reads them again"
            )
        self._expected[message.tp] = max(expected, message.offset + 1)

    def note_recorded(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if message.tp in self.recorded:
                self.recorded[message.tp] = max(self.recorded[message.tp], message.offset + 1)


class Consumer(driver.Consumer):
    logger = logging.getLogger("faust.consumer")

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.offsets = Offsets()
        self._sent: dict[TP, int] = {}

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        if not assigned:  # there are more workers than partitions, and Faust will not seek
            self.offsets.start_at({})
        await super().on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        committed = await super().seek_to_committed()
        earliest = await self.earliest_offsets(*committed) if committed else {}
        positions = {}
        for tp, offset in committed.items():
            if offset and offset < earliest[tp]:
                _log.error("Retention took %d unread records of %s", earliest[tp] - offset, tp)
            positions[tp] = max(offset or 0, earliest[tp])
            await self._seek(tp, positions[tp])
        self.offsets.start_at(positions)
        self._sent = dict(positions)
        return positions

    async def force_commit(self, *_arguments: Any, **_options: Any) -> bool:
        """Faust calls this at intervals, before a rebalance, and on stopping."""
        news = {tp: at for tp, at in self.offsets.recorded.items() if at != self._sent.get(tp)}
        done = bool(news) and await self._commit(news)
        if done:
            self._sent |= news
        return done

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's search for stalls goes by its acks. The worker's heartbeat shows them instead."""


class Transport(driver.Transport):
    Consumer = Consumer
