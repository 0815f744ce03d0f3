"""The demo's plant folder. Simulated stone never enters a real plant's records."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Learning, Settings
from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.setup.folder import Changes, make_folder
from slabtrace_app.servers.setup.network import Network, is_free
from slabtrace_app.servers.setup.state import has_state, read_state, write_json
from slabtrace_edge.simulator.varieties import catalogue

MARK_FILE = "simulated.json"


class _Mark(Struct):
    version: int = 1
    runs: int = 0


def is_simulated(plant: Plant) -> bool:
    return (plant.folder / MARK_FILE).exists()


@contextmanager
def demo_plant(folder: Path | None) -> Iterator[Plant]:
    """A plant in `folder`, which stays, or else in a temporary one."""
    if folder is not None:
        yield _set_up(Plant(folder))
        return
    with tempfile.TemporaryDirectory(prefix="slabtrace-demo-") as temporary:
        yield _set_up(Plant(Path(temporary)))


def _set_up(plant: Plant) -> Plant:
    in_use = has_state(plant) or plant.settings_file.exists() or plant.servers_file.exists()
    if in_use and not is_simulated(plant):
        raise BadInput(
            f"{plant.folder} holds a real plant, and the demo would put simulated stone among "
            "its records: name a new folder with --plant"
        )
    make_folder(plant)
    if not is_simulated(plant):
        write_json(plant.folder / MARK_FILE, _Mark())
    if not plant.settings_file.exists():
        # The model knows far more blocks than a demo saws, so retraining would only take time.
        settings = Settings(varieties=catalogue().varieties, learning=Learning(automatic=False))
        text = b"# A simulated plant's settings.\n\n" + msgspec.toml.encode(settings)
        write_durably(plant.settings_file, text)
    return plant


def count_run(plant: Plant) -> int:
    """How many demos ran here before. Each saws new blocks, so that no ID comes twice."""
    path = plant.folder / MARK_FILE
    try:
        before = msgspec.json.decode(path.read_bytes(), type=_Mark).runs
    except msgspec.DecodeError as error:
        raise BadInput(f"{path} is damaged ({error}): name a new folder with --plant") from None
    write_json(path, _Mark(runs=before + 1))
    return before


def network_changes(plant: Plant, wishes: Changes) -> Changes:
    """Any free ports, so that a real plant can start beside it; the dashboard's usual if free."""
    network = read_state(plant).network if has_state(plant) else Network()
    if network.redis_url or network.mqtt_url:
        raise BadInput(
            f"{plant.folder} was given an existing Redis or broker, and the demo writes only to "
            "servers of its own: name a new folder with --plant"
        )
    http_port = network.http_port if is_free(network.listen, network.http_port) else 0
    given = {name: value for name, value in wishes.items() if value is not None}
    return {"mqtt_port": 0, "redis_port": 0, "http_port": http_port, "kafka_url": "", **given}
