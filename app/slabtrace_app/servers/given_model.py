"""The model that `slabtrace up --model` names."""

import logging
from pathlib import Path
from typing import NamedTuple

from slabtrace.config.plant import Plant
from slabtrace.storage.connection import Redis
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.setup.state import read_state, state_lock, write_state
from slabtrace_models.inference import modelfile
from slabtrace_stream.pipeline import model_registry

log = logging.getLogger(__name__)


class GivenModel(NamedTuple):
    version: str
    data: bytes


def read_model(path: Path) -> GivenModel:
    return GivenModel(modelfile.load(path).version, path.read_bytes())


def make_live(plant: Plant, redis: Redis, model: GivenModel) -> None:
    """A service restarts with the same command line, which must not undo a later retraining."""
    with state_lock(plant):
        state = read_state(plant)
        live = model_registry.live_version(redis)
        if live is None or state.given_model != model.version:
            model_registry.activate(redis, FileStore(plant.store_url()), model.data)
            state.given_model = model.version
            write_state(plant, state)
        elif live != model.version:
            log.info(
                "model %s stays live; `slabtrace model use %s` goes back to the one given",
                live,
                model.version,
            )
