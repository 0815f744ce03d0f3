"""The models that the loop has trained, each with what a later exam must know of it."""

import logging
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from slabtrace import keys
from slabtrace.connection import Redis
from slabtrace.errors import NewerFormat, SlabtraceError, Unavailable
from slabtrace.learning import LEARNING, MODEL_NOTES, ModelNote, Retraining
from slabtrace.store import FileStore
from slabtrace_models import modelfile
from slabtrace_models.model import Model
from slabtrace_stream import activation
from slabtrace_stream.learning.holdout import Seen

FORMAT_VERSION = 1
KEPT_REFUSED = 5

_log = logging.getLogger(__name__)


class Pedigree(Struct, kw_only=True):
    """`trial` is the model file that sat the exam, where the model itself was trained on more.

    `labels` gives the variety of each stone that the retraining drew, held out or not.
    """

    format: int = FORMAT_VERSION
    model: str = ""
    labels: dict[str, str] = {}
    seen: Seen = Seen()
    trial: bytes | None = None
    trial_seen: Seen = Seen()


@dataclass(frozen=True)
class Running:
    """The live model. `chosen` says that a person made it live, and not the loop."""

    model: Model
    trial: Model
    pedigree: Pedigree
    chosen: bool

    def rival_for(self, block: str) -> Model:
        """On a block that the model has learnt, its trial answers for it."""
        return self.trial if block in self.pedigree.seen.blocks else self.model


def load_running(redis: Redis, store: FileStore, version: str) -> Running | None:
    """None where the file is damaged or outdated: such a model judges nothing after a restart."""
    try:
        model = activation.load(redis, store, version)
    except Unavailable:
        raise
    except SlabtraceError as error:
        _log.error("The live model %s cannot be loaded: %s", version, error)
        return None
    pedigree, trial = _load_pedigree(store, _notes(redis)[version].pedigree)
    chosen = redis.hget(LEARNING, "promoted") != version.encode()
    return Running(model, trial or model, pedigree, chosen)


def _load_pedigree(store: FileStore, name: str | None) -> tuple[Pedigree, Model | None]:
    """Without one, a model is examined on slabs that it may have learnt, which favours it."""
    try:
        pedigree = msgspec.msgpack.decode(store.get(name), type=Pedigree) if name else Pedigree()
        if pedigree.format > FORMAT_VERSION:
            raise NewerFormat("the live model was trained by a newer Slabtrace")
        return pedigree, modelfile.loads(pedigree.trial) if pedigree.trial else None
    except Unavailable:
        raise
    except SlabtraceError as error:
        _log.warning("What the live model was trained on is lost: %s", error)
        return Pedigree(), None


def keep(
    redis: Redis, store: FileStore, model: Model, pedigree: Pedigree, outcome: Retraining
) -> None:
    """Keeps a candidate, so that it can be promoted, or chosen by a person."""
    note = ModelNote(added=outcome.time, origin="trained", retraining=outcome)
    if not redis.hexists(MODEL_NOTES, model.version):
        note.pedigree = store.put(msgspec.msgpack.encode(replace(pedigree, model=model.version)))
    # A version that is already kept is written again too, which mends a damaged file.
    activation.register(redis, store, modelfile.dumps(model), note)


def note_promotion(redis: Redis, outcome: Retraining) -> None:
    assert outcome.candidate
    note = replace(_notes(redis)[outcome.candidate], retraining=outcome)
    with redis.pipeline() as pipe:
        pipe.hset(MODEL_NOTES, outcome.candidate, msgspec.json.encode(note))
        pipe.hset(LEARNING, "promoted", outcome.candidate).execute()


def prune(redis: Redis, store: FileStore) -> None:
    """Of the candidates that were never live, only the latest few stay."""
    notes = sorted(_notes(redis).items(), key=lambda item: item[1].added)
    once_live = {version.decode() for version in redis.hkeys(activation.ONCE_LIVE)}
    refused = [(v, note) for v, note in notes if note.retraining and v not in once_live]
    for version, note in refused[:-KEPT_REFUSED]:
        name = redis.hget(keys.MODEL_FILES, version).decode()
        if activation.discard(redis, version):
            for each in filter(None, [name, note.pedigree]):
                store.delete(each)


def _notes(redis: Redis) -> dict[str, ModelNote]:
    stored = redis.hgetall(MODEL_NOTES).items()
    return {v.decode(): msgspec.json.decode(note, type=ModelNote) for v, note in stored}
