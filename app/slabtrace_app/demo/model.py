"""The demo's model: trained on simulated examples once, and kept in the user's cache."""

import hashlib
import logging
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

import slabtrace_models
from slabtrace.errors import BadInput, Unavailable
from slabtrace_edge import simulator
from slabtrace_edge.simulator.examples import examples
from slabtrace_edge.simulator.varieties import NAMES
from slabtrace_models.data.samples import Example
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.model import Model
from slabtrace_models.training.fit import train
from slabtrace_models.training.training_set import Progress

log = logging.getLogger(__name__)

BLOCKS_A_VARIETY = 6
NEEDS_NO_DOWNLOAD = "gem-paper"


def cached_model() -> Model | None:
    try:
        return modelfile.load(_cache_file())
    except BadInput:
        return None


def train_model(progress: Progress) -> Model:
    labelled: list[Example] = []
    for done, variety in enumerate(NAMES):
        progress("Simulating stone to learn from", done, len(NAMES))
        labelled += examples([variety], range(BLOCKS_A_VARIETY))
    try:
        model = train(labelled, "fast", progress)
    except Unavailable as error:
        log.warning("The demo uses the weaker image method %s: %s", NEEDS_NO_DOWNLOAD, error)
        return train(labelled, NEEDS_NO_DOWNLOAD, progress)
    _keep(model)
    return model


def _keep(model: Model) -> None:
    """A cache that cannot be written costs only time."""
    path = _cache_file()
    with suppress(BadInput, OSError):
        for outdated in path.parent.glob("*.model"):
            outdated.unlink()
        modelfile.save(model, path)


@cache
def _cache_file() -> Path:
    """Named for the code that makes the stone and the model, so that it is never out of date."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for folder in (*simulator.__path__, *slabtrace_models.__path__):
        for source in sorted(Path(folder).rglob("*.py")):
            digest.update(source.read_bytes())
    return user_cache_path("slabtrace") / "demo" / f"{digest.hexdigest()[:16]}.model"
