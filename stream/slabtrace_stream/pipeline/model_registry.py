"""The model registry. Redis names the live model, which every process takes at its next batch."""

import logging
import time
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile

import msgspec

from slabtrace.errors import NotFound, SlabtraceError, Unavailable
from slabtrace.learning import ROLLBACK_FIELD, ModelOrigin, Rollback, read_models, read_rollback
from slabtrace.records import ModelChanged
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.model import Model
from slabtrace_stream.ledger.store.queues import mark_stale
from slabtrace_stream.ledger.store.transaction import Transaction, transact
from slabtrace_stream.ledger.store.unit_of_work import append_event

_RETRY_S = 30
_log = logging.getLogger(__name__)


def register(redis: Redis, store: FileStore, data: bytes, origin: ModelOrigin | None = None) -> str:
    """Checks a model file and keeps it, without making it live. Gives its version."""
    model = modelfile.loads(data)
    with redis.pipeline() as pipe:
        pipe.hset(keys.MODEL_FILES, model.version, store.put(data))
        pipe.hset(keys.MODEL_CARDS, model.version, msgspec.json.encode(model.card))
        stored = msgspec.json.encode(origin or ModelOrigin(added=datetime.now(UTC)))
        pipe.hsetnx(keys.MODEL_ORIGINS, model.version, stored)
        pipe.execute()
    return model.version


def load(redis: Redis, store: FileStore, version: str) -> Model:
    name = redis.hget(keys.MODEL_FILES, version)
    if name is None:
        raise NotFound(f"the plant has no model {version!r:.60}")
    try:
        return modelfile.loads(store.get(name.decode()))
    except SlabtraceError as error:
        raise type(error)(f"model {version}: {error}") from None


def activate(redis: Redis, store: FileStore, data: bytes) -> str:
    """Makes a model file live, and queues all stock to be judged again. Gives its version."""
    version = register(redis, store, data)
    transact(redis, partial(_swap, version))
    return version


def use(redis: Redis, store: FileStore, version: str, by: str | None = None) -> Rollback | None:
    """Makes a kept model live. One whose file is damaged is refused, and the running one stays.

    Choosing a model older than one that has been live is a rollback, which holds until released.
    """
    load(redis, store, version)
    rollback = Rollback(model=version, by=by, time=datetime.now(UTC))

    def swap_and_hold(transaction: Transaction) -> None:
        live = (transaction.read(keys.PLANT, ["model"])[0] or b"").decode()
        _swap(version, transaction)
        newer = takewhile(lambda model: model.version != version, read_models(redis))
        if live != version and any(redis.hexists(keys.ONCE_LIVE, each.version) for each in newer):
            transaction.write("HSET", keys.LEARNING, ROLLBACK_FIELD, msgspec.json.encode(rollback))

    transact(redis, swap_and_hold)
    return read_rollback(redis)


def release(redis: Redis) -> bool:
    """Lets retraining replace the live model again. False if no rollback held it."""
    released = bool(redis.hdel(keys.LEARNING, ROLLBACK_FIELD))
    if released:
        redis.hdel(keys.LEARNING, "attempt")
    return released


def promote(redis: Redis, version: str, running: str | None) -> bool:
    """Makes a kept model live, unless the one that it was tested against has been replaced."""

    def swap_if_unchanged(transaction: Transaction) -> None:
        if transaction.read(keys.PLANT, ["model"])[0] == (running and running.encode()):
            _swap(version, transaction)

    transact(redis, swap_if_unchanged)
    return live_version(redis) == version


def discard(redis: Redis, version: str) -> bool:
    """Takes a model off the list, unless it has ever been live: then records may name it."""

    def remove(transaction: Transaction) -> None:
        if transaction.read(keys.ONCE_LIVE, [version])[0] is None:
            for key in (keys.MODEL_FILES, keys.MODEL_CARDS, keys.MODEL_ORIGINS):
                transaction.write("HDEL", key, version)

    transact(redis, remove)
    return not redis.hexists(keys.MODEL_FILES, version)


def _swap(version: str, transaction: Transaction) -> None:
    if transaction.read(keys.MODEL_FILES, [version])[0] is None:
        raise NotFound(f"the plant no longer has the model {version}")
    if transaction.read(keys.PLANT, ["model"])[0] != version.encode():
        transaction.write("HSET", keys.ONCE_LIVE, version, 1)
        transaction.write("HSET", keys.PLANT, "model", version)
        transaction.write("HDEL", keys.LEARNING, ROLLBACK_FIELD)
        mark_stale(transaction, keys.IN_STOCK)
        append_event(transaction, ModelChanged(model=version))


def live_version(redis: Redis) -> str | None:
    version = redis.hget(keys.PLANT, "model")
    return version.decode() if version else None


def _make_retraining_due(redis: Redis, refused: str) -> None:
    """Once for each model, so that a plant recovers by itself from an upgrade or a bad disk."""
    if redis.hsetnx(keys.LEARNING, f"refused {refused}", 1):
        redis.hdel(keys.LEARNING, "attempt")


class LiveModel:
    """The live model, loaded once. Where a new one cannot be loaded, the running one stays."""

    def __init__(self, redis: Redis, store: FileStore) -> None:
        self._redis = redis
        self._store = store
        self._model: Model | None = None
        self._refused: dict[str, float] = {}

    def get(self, version: str | None) -> Model | None:
        if version and version != self._version() and self._refused.get(version, 0) < time.time():
            try:
                self._model = load(self._redis, self._store, version)
            except Unavailable:
                raise
            except SlabtraceError as error:
                _log.error("Refused model %s: %s", version, error)
                self._refused[version] = time.time() + _RETRY_S
                _make_retraining_due(self._redis, version)
        return self._model

    def _version(self) -> str | None:
        return self._model.version if self._model else None
