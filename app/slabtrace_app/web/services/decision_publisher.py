"""People's decisions go to the plant as messages from the station "office", like any others."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, Unavailable
from slabtrace.messages import Message
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_edge import one_shot

ACK_WITHIN_S = 10.0
RETRY_S = 5.0

_log = logging.getLogger(__name__)


class DecisionPublisher:
    def __init__(self, plant: Plant) -> None:
        broker = plant.servers().brokers[OFFICE]
        # Apart from what `slabtrace send` leaves, which a repeat of that command must still find.
        self._sender = one_shot.SenderSettings(
            OFFICE, broker, None, plant.folder / "outboxes" / "dashboard"
        )
        self._closed = threading.Event()

    def send(self, messages: Sequence[Message]) -> bool:
        """False where the server did not answer. They then wait on disk, and go later."""
        items = [one_shot.Item(f"the {messages[0].kind}", messages)]
        try:
            outcome = one_shot.deliver(self._sender, items, ACK_WITHIN_S)
        except Unavailable as error:
            _log.warning("A %s waits for the server: %s", messages[0].kind, error)
            return False
        if outcome.refused:
            raise BadInput("the server rejected " + "; ".join(outcome.refused.values()))
        return True

    def start(self) -> None:
        threading.Thread(target=self._send_what_waits, name="office", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _send_what_waits(self) -> None:
        while not self._closed.wait(RETRY_S):
            if any(self._sender.folder.glob("*.outbox")):
                with suppress(Unavailable, OSError):
                    one_shot.deliver(self._sender, [], ACK_WITHIN_S)
