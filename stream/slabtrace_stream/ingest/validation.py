"""Checks what stations send, before any ack and with no model. Both runners start here."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict

from slabtrace import limits
from slabtrace.errors import BadInput, BadMessage
from slabtrace.messages import Ack, Frame, Message, Refusal, Retract, Spectrum
from slabtrace.mqtt import codec
from slabtrace.records import Rejected
from slabtrace.storage.connection import Redis
from slabtrace.storage.facts import Body, Fact, Photo, Reading
from slabtrace.storage.file_store import FileStore
from slabtrace_models.data.images import check_image
from slabtrace_stream.ingest import dead_letters
from slabtrace_stream.ingest.clocks import EARLIEST_TIME, fit_times
from slabtrace_stream.retry import crash_counter, is_transient

_log = logging.getLogger(__name__)


class Delivery(NamedTuple):
    """One MQTT message from a station. `properties` are its user properties."""

    station: str
    kind: str
    payload: bytes
    properties: Mapping[str, str] = {}


class ValidatedBatch(NamedTuple):
    """Send the `acks`, by station, only once the `facts` are durable."""

    facts: list[Fact]
    acks: dict[str, Ack]


class Validator:
    """`stages` gives each station's stage, for the messages that name none."""

    def __init__(
        self, redis: Redis, store: FileStore, stages: Callable[[], Mapping[str, str]] = dict
    ) -> None:
        self._redis = redis
        self._store = store
        self._stages = stages

    def admit(self, deliveries: Sequence[Delivery]) -> ValidatedBatch:
        """On return the file store has each frame, and each bad message is kept with its reason."""
        now = datetime.now(UTC)
        stages = self._stages()
        facts, refused = [], []
        acks: dict[str, Ack] = defaultdict(lambda: Ack([], []))
        for delivery in deliveries:
            try:
                fact = self._read(delivery)
            except BadMessage as error:
                entry = self._refuse(delivery, error, now)
                refused.append(entry)
                acks[entry.station].rejected.append(Refusal(entry.id, entry.sha256, entry.reason))
            else:
                fact.message.stage = fact.message.stage or stages.get(fact.station)
                facts.append(fact)
                acks[fact.station].stored.append(fact.message.id)
        fit_times(self._redis, facts, now)
        if refused:
            dead_letters.keep(self._redis, refused)
        return ValidatedBatch(facts, dict(acks))

    def _read(self, delivery: Delivery) -> Fact:
        """All work on one message's content is done here, where any failure rejects only it."""
        id_ = delivery.properties.get("id")
        try:
            message = codec.decode(delivery.kind, delivery.payload, delivery.properties)
            id_ = message.id
            if isinstance(message, Frame):
                return _fact(delivery, self._photo(message, delivery.payload))
            return _fact(delivery, body_of(message))
        except Exception as error:
            if isinstance(error, BadMessage) or is_transient(error):
                raise
            _log.exception("Could not read a %s from %s", delivery.kind, delivery.station)
            raise BadMessage(f"it could not be read: {error}", id_) from error

    def _photo(self, frame: Frame, image: bytes) -> Photo:
        try:
            with crash_counter(self._redis, hashlib.sha256(image).digest(), stage="decoding"):
                check_image(image)
        except BadInput as error:
            raise BadMessage(str(error), frame.id) from None
        return Photo(**asdict(frame), image=self._store.put(image))

    def _refuse(self, delivery: Delivery, error: BadMessage, now: datetime) -> Rejected:
        return Rejected(
            station=delivery.station,
            kind=delivery.kind[: limits.MAX_TEXT_LENGTH],
            id=error.id,
            sha256=self._store.put(delivery.payload),
            reason=str(error),
            arrived=now,
            properties=dict(delivery.properties),
        )


def body_of(message: Message) -> Body:
    """Any message but a frame, as the ledger keeps it."""
    if isinstance(message, Spectrum):
        return Reading.of(message)
    assert isinstance(message, Body)
    return message


def _fact(delivery: Delivery, message: Body) -> Fact:
    """The digest is of the content as decoded, before any correction of its time.

    So a repeat may differ in its spacing, and in the clock offset that comes with it.
    """
    station = delivery.station
    digest = hashlib.blake2b(msgspec.msgpack.encode((station, message)), digest_size=8).digest()
    if delivery.properties and (offset := codec.clock_offset(delivery.properties)):
        message.time = _corrected(message.time, offset)
        if isinstance(message, Retract) and message.station == station and message.message_time:
            message.message_time = _corrected(message.message_time, offset)
    return Fact(station=station, message=message, digest=digest)


def _corrected(time: datetime, offset: timedelta) -> datetime:
    """An offset that gives no plausible time is not applied."""
    with suppress(OverflowError):
        if EARLIEST_TIME.year <= (corrected := time + offset).year < datetime.max.year:
            return corrected
    return time
