"""Makes the model of `slabtrace up --model` live, in a process of its own.

Loading a model takes the learning libraries, whose memory the supervisor would otherwise keep.
The process checks the file at once, before anything starts, and then waits to be told that Redis
is up. It answers each step with a line of JSON.
"""

import logging
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, SlabtraceError
from slabtrace.storage.connection import connect, unavailable_on_error
from slabtrace_app.servers.setup.state import read_state, state_lock, write_state
from slabtrace_app.servers.supervision.supervisor import PYTHON

log = logging.getLogger(__name__)


class _Answer(msgspec.Struct):
    note: str = ""
    error: str = ""
    is_bad_input: bool = False


@contextmanager
def checked_model(plant: Plant, path: Path) -> Iterator[Callable[[], None]]:
    """Gives the function that makes the model live, to be called once Redis answers."""
    command = [*PYTHON, __name__, str(plant.folder), str(path)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0) as process:
        try:
            _take_answer(process.stdout.readline() if process.stdout else b"")
            yield partial(_finish, process)
        finally:
            process.kill()


def _finish(process: subprocess.Popen[bytes]) -> None:
    _take_answer(process.communicate(b"go\n")[0])


def _take_answer(line: bytes) -> None:
    if not line:
        raise SlabtraceError("loading the model ended its process: see its messages above")
    answer = msgspec.json.decode(line, type=_Answer)
    if answer.error:
        raise (BadInput if answer.is_bad_input else SlabtraceError)(answer.error)
    if answer.note:
        log.info("%s", answer.note)


def _make_live(plant: Plant, version: str, data: bytes) -> str:
    """A service restarts with the same command line, which must not undo a later retraining."""
    from slabtrace.storage.file_store import FileStore
    from slabtrace_stream.pipeline import model_registry

    with state_lock(plant), unavailable_on_error():
        redis, state = connect(plant.servers().redis_url), read_state(plant)
        live = model_registry.live_version(redis)
        if live is None or state.given_model != version:
            model_registry.activate(redis, FileStore(plant.store_url()), data)
            state.given_model = version
            write_state(plant, state)
        elif live != version:
            return f"model {live} stays live; `slabtrace model use {version}` goes back"
    return ""


def _answer(answer: _Answer) -> None:
    print(msgspec.json.encode(answer).decode(), flush=True)


def _main(plant: Plant, path: Path) -> None:
    from slabtrace_models.inference import modelfile

    try:
        version, data = modelfile.load(path).version, path.read_bytes()
        _answer(_Answer())
        if sys.stdin.readline():
            _answer(_Answer(note=_make_live(plant, version, data)))
    except (SlabtraceError, OSError) as error:
        _answer(_Answer(error=str(error), is_bad_input=isinstance(error, BadInput)))


if __name__ == "__main__":
    _main(Plant(Path(sys.argv[1])), Path(sys.argv[2]))
