"""Stores each trained model with the slabs that it was trained on, for later comparisons."""

import logging
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from slabtrace.errors import NewerFormat, SlabtraceError, Unavailable
from slabtrace.learning import ModelOrigin, Retraining
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.model import Model
from slabtrace_stream.learning.holdout import TrainedOn
from slabtrace_stream.pipeline import model_registry

FORMAT_VERSION = 1
KEPT_REFUSED = 5

_log = logging.getLogger(__name__)


class Provenance(Struct, kw_only=True):
    """`trial` is the model file that was tested, where the model itself was trained on more.

    `labels` gives the variety of each stone that the retraining drew, held out or not.
    """

    format: int = FORMAT_VERSION
    model: str = ""
    labels: dict[str, str] = {}
    seen: TrainedOn = TrainedOn()
    trial: bytes | None = None
    trial_seen: TrainedOn = TrainedOn()


@dataclass(frozen=True)
class Champion:
    """The live model. `chosen` says that a person made it live, and not the loop."""

    model: Model
    trial: Model
    provenance: Provenance
    chosen: bool

    def rival_for(self, block: str) -> Model:
        """On a block that the model has learnt, its trial answers for it."""
        return self.trial if block in self.provenance.seen.blocks else self.model


def load_champion(redis: Redis, store: FileStore, version: str) -> Champion | None:
    """None where the file is damaged or outdated: such a model judges nothing after a restart."""
    try:
        model = model_registry.load(redis, store, version)
    except Unavailable:
        raise
    except SlabtraceError as error:
        _log.error("The live model %s cannot be loaded: %s", version, error)
        return None
    provenance, trial = _load_provenance(store, _origins(redis)[version].provenance)
    chosen = redis.hget(keys.LEARNING, "promoted") != version.encode()
    return Champion(model, trial or model, provenance, chosen)


def _load_provenance(store: FileStore, name: str | None) -> tuple[Provenance, Model | None]:
    """Without one, a model is tested on slabs that it may have learnt, which favours it."""
    try:
        provenance = (
            msgspec.msgpack.decode(store.get(name), type=Provenance) if name else Provenance()
        )
        if provenance.format > FORMAT_VERSION:
            raise NewerFormat("the live model was trained by a newer Slabtrace")
        return provenance, modelfile.loads(provenance.trial) if provenance.trial else None
    except Unavailable:
        raise
    except SlabtraceError as error:
        _log.warning("What the live model was trained on is lost: %s", error)
        return Provenance(), None


def keep(
    redis: Redis, store: FileStore, model: Model, provenance: Provenance, outcome: Retraining
) -> None:
    """Keeps a candidate, so that it can be promoted, or chosen by a person."""
    origin = ModelOrigin(added=outcome.time, origin="trained", retraining=outcome)
    if not redis.hexists(keys.MODEL_ORIGINS, model.version):
        origin.provenance = store.put(
            msgspec.msgpack.encode(replace(provenance, model=model.version))
        )
    # A version that is already kept is written again too, which mends a damaged file.
    model_registry.register(redis, store, modelfile.dumps(model), origin)


def note_promotion(redis: Redis, outcome: Retraining) -> None:
    assert outcome.candidate
    origin = replace(_origins(redis)[outcome.candidate], retraining=outcome)
    with redis.pipeline() as pipe:
        pipe.hset(keys.MODEL_ORIGINS, outcome.candidate, msgspec.json.encode(origin))
        pipe.hset(keys.LEARNING, "promoted", outcome.candidate).execute()


def prune(redis: Redis, store: FileStore) -> None:
    """Of the candidates that were never live, only the latest few stay."""
    origins = sorted(_origins(redis).items(), key=lambda item: item[1].added)
    once_live = {version.decode() for version in redis.hkeys(keys.ONCE_LIVE)}
    refused = [(v, origin) for v, origin in origins if origin.retraining and v not in once_live]
    for version, origin in refused[:-KEPT_REFUSED]:
        name = redis.hget(keys.MODEL_FILES, version).decode()
        if model_registry.discard(redis, version):
            for each in filter(None, [name, origin.provenance]):
                store.delete(each)


def _origins(redis: Redis) -> dict[str, ModelOrigin]:
    stored = redis.hgetall(keys.MODEL_ORIGINS).items()
    return {v.decode(): msgspec.json.decode(origin, type=ModelOrigin) for v, origin in stored}
