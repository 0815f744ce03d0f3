"""Rejects messages of unknown kinds on a broker where the lanes subscribe kind by kind.

MQTT cannot subscribe to "all other topics". So this listens to all of them, at QoS 0 and for
small packets only, on a connection that nothing waits for.
"""

import logging
import secrets

from slabtrace.config.plant import Plant
from slabtrace.errors import Unavailable
from slabtrace.messages import KINDS
from slabtrace.mqtt.connection import BrokerConnection
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.ingest.lanes import ANY_KIND, CONTROL_KINDS
from slabtrace_stream.ingest.subscriber import KEEPALIVE_S, deliveries_of, publish_acks
from slabtrace_stream.ingest.validation import Validator

_MAX_BYTES = 16_384
_AT_ONCE = 10_000
_log = logging.getLogger(__name__)


class UnknownKindListener:
    def __init__(self, plant: Plant, redis: Redis) -> None:
        self._broker = plant.servers().brokers["readings"]
        self._validator = Validator(redis, FileStore(plant.store_url()))
        self._link: BrokerConnection | None = None

    def step(self) -> None:
        """Answers what has arrived, without waiting."""
        try:
            link = self._link = self._link or self._connect()
            messages = link.exchange(_AT_ONCE)
        except Unavailable as error:
            _log.debug("Not listening for unknown kinds: %s", error)
            if self._link:
                self._link.close()
            self._link = None
            return
        if unknown := deliveries_of(messages, _is_unknown):
            publish_acks(link, self._validator.admit(unknown).acks)
            link.flush()

    def _connect(self) -> BrokerConnection:
        return BrokerConnection(
            self._broker,
            f"slabtrace-unknown-{secrets.token_hex(6)}",
            keepalive_s=KEEPALIVE_S,
            optional_topics=[ANY_KIND],
            max_incoming_bytes=_MAX_BYTES,
        )


def _is_unknown(kind: str) -> bool:
    return kind not in KINDS and kind not in CONTROL_KINDS
