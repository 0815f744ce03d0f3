"""Publishes the dashboard's messages through durable outboxes, as the station "office"."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, SlabtraceError, Unavailable
from slabtrace.messages import Frame, Message, Refusal
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_edge.agent import Agent
from slabtrace_edge.delivery.outbox import OutboxInUse

ACK_WITHIN_S = 10.0
# A request waits for its whole outbox, so a few keep a large import from delaying a click.
_MOST_AGENTS = 4

Outgoing = Message | tuple[Frame, bytes]

_log = logging.getLogger(__name__)


class DeliveryOutcome(NamedTuple):
    """Unless `stored`, the messages wait on disk. `refused` has the server's reasons, by ID."""

    stored: bool
    refused: dict[str, str]


def message_of(item: Outgoing) -> Message:
    return item[0] if isinstance(item, tuple) else item


class MessagePublisher:
    def __init__(self, plant: Plant) -> None:
        self._broker = plant.servers().brokers[OFFICE]
        # Apart from what `slabtrace send` leaves, which a repeat of that command must still find.
        self._folder = plant.folder / "outboxes" / "dashboard"
        self._agents: list[Agent] = []
        self._listeners: dict[int, list[Refusal]] = {}
        self._lock = threading.Lock()

    def start(self) -> None:
        """Resumes the outboxes that an earlier run left."""
        for path in sorted(self._folder.glob("*.outbox")):
            try:
                with suppress(OutboxInUse):
                    self._open(path)
            except SlabtraceError as error:
                _log.error("Cannot resume an outbox: %s", error)

    def close(self) -> None:
        with self._lock:
            while self._agents:
                self._agents.pop().close()

    def send(self, items: Sequence[Outgoing]) -> bool:
        """False where the server did not answer. The messages then wait on disk, and go later."""
        stored, refused = self.deliver(items)
        if refused:
            raise BadInput("the server rejected: " + "; ".join(dict.fromkeys(refused.values())))
        return stored

    def deliver(self, items: Sequence[Outgoing]) -> DeliveryOutcome:
        """As `send`, but a refusal is reported, and not raised."""
        refusals: list[Refusal] = []
        self._listeners[id(refusals)] = refusals
        try:
            with self._lock:
                agent = self._least_busy()
                agent.send_many(items)
            stored = _drained(agent)
        finally:
            del self._listeners[id(refusals)]
        own = {message_of(item).id for item in items}
        return DeliveryOutcome(stored, {r.id: r.reason for r in refusals if r.id and r.id in own})

    def _least_busy(self) -> Agent:
        if len(self._agents) < _MOST_AGENTS and all(each.outbox.count for each in self._agents):
            for number in count(len(self._agents)):
                with suppress(OutboxInUse):  # another dashboard serves this plant folder
                    return self._open(self._folder / f"{number}.outbox")
        return min(self._agents, key=lambda each: each.outbox.size)

    def _open(self, path: Path) -> Agent:
        agent = Agent(OFFICE, self._broker, path, on_refusal=self._refused, announce=False)
        agent.start()
        self._agents.append(agent)
        return agent

    def _refused(self, refusal: Refusal) -> None:
        for refusals in list(self._listeners.values()):
            refusals.append(refusal)


def _drained(agent: Agent) -> bool:
    try:
        agent.drain(ACK_WITHIN_S)
    except Unavailable as error:
        _log.warning("Messages wait for the server: %s", error)
        return False
    return True
