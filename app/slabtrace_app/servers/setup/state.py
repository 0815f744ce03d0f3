"""What a plant remembers between starts: its network and its passwords."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout
from msgspec import Struct, field

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput, Unavailable
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.setup.network import Network

FORMAT_VERSION = 1
STATE_FILE = "state.json"
OFFICE = "office"
ROLES = ("readings", "frames", "relay", "events", "admin", OFFICE)


def new_password() -> str:
    """Hexadecimal, so that it needs no quoting in a URL, a settings file or a shell."""
    return secrets.token_hex(20)


class State(Struct, kw_only=True):
    """`given_model` is the version of the last file that `up --model` made live."""

    version: int = FORMAT_VERSION
    network: Network = field(default_factory=Network)
    redis_password: str = field(default_factory=new_password)
    roles: dict[str, str] = field(default_factory=lambda: {role: new_password() for role in ROLES})
    stations: dict[str, str] = field(default_factory=dict)
    given_model: str | None = None


def has_state(plant: Plant) -> bool:
    return (plant.folder / STATE_FILE).exists()


def read_state(plant: Plant) -> State:
    path = plant.folder / STATE_FILE
    if not path.exists():
        raise Unavailable(
            f"no plant is set up in {plant.folder}: run `slabtrace up` or `slabtrace init`, "
            "or name its folder with --plant"
        )
    try:
        state = msgspec.json.decode(path.read_bytes(), type=State)
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is damaged ({error}): take it from a backup") from None
    if state.version != FORMAT_VERSION:
        raise BadInput(f"{path} has format {state.version}, which needs a newer Slabtrace")
    return state


def write_state(plant: Plant, state: State) -> None:
    write_json(plant.folder / STATE_FILE, state)


def write_json(path: Path, value: object) -> None:
    write_durably(path, msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def run_folder(plant: Plant) -> Path:
    """For locks and process IDs, which mean nothing once the plant has stopped."""
    folder = plant.folder.absolute() / "run"
    folder.mkdir(exist_ok=True)
    return folder


def state_lock(plant: Plant) -> FileLock:
    """Held while the state, or a file that is made from it, changes."""
    return FileLock(run_folder(plant) / "state.lock")


@contextmanager
def sole_use(plant: Plant, part: str) -> Iterator[None]:
    """The system frees the lock however its holder ends, so none is ever stale."""
    lock = FileLock(run_folder(plant) / f"{part}.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        raise Unavailable(
            f"the plant folder {plant.folder} is in use: its {part} is already running"
        ) from None
    try:
        yield
    finally:
        lock.release()
