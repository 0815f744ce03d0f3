"""The plant's own Mosquitto."""

import os
import re
from pathlib import Path

from slabtrace import limits
from slabtrace.config.plant import Plant
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.programs import find_program, version_text
from slabtrace_app.servers.setup import acl
from slabtrace_app.servers.setup.certificates import SERVER_FILE
from slabtrace_app.servers.setup.network import Network, is_listening, local_host
from slabtrace_app.servers.setup.state import State
from slabtrace_app.servers.supervision.supervisor import Child

FOLDER = "mosquitto"


def settings_text(network: Network) -> str:
    """Paths are relative to Mosquitto's folder, so the plant's own may hold any character."""
    lines = [
        "# Slabtrace writes this file at each start.",
        f"listener {network.mqtt_port} {network.listen}",
        *([f"certfile ../{SERVER_FILE}", f"keyfile ../{SERVER_FILE}"] if network.uses_tls else []),
        "allow_anonymous false",
        "password_file passwords",
        "acl_file rules",
        "persistence true",
        "autosave_interval 30",
        # By default it acknowledges, and then drops, all but 1,000 messages for a busy subscriber.
        "max_queued_messages 2000000",
        f"max_queued_bytes {2000 * limits.MEGABYTE}",
        "max_inflight_messages 10000",
        # Above our own limit, so that a frame a little too large is rejected with a reason.
        f"max_packet_size {limits.MAX_IMAGE_BYTES + 16 * limits.MEGABYTE}",
        "persistent_client_expiration 30d",
        "set_tcp_nodelay true",
        "log_dest stderr",
        *(f"log_type {level}" for level in ("error", "warning", "notice")),
        "log_timestamp_format %Y-%m-%dT%H:%M:%S",
        # Started as root, it would become a user who cannot read the plant folder.
        *(["user root"] if os.geteuid() == 0 else []),
    ]
    return "\n".join(lines) + "\n"


def write_settings(plant: Plant, state: State) -> None:
    write_durably(plant.folder / FOLDER / "mosquitto.conf", settings_text(state.network).encode())
    write_logins(plant, state)


def write_logins(plant: Plant, state: State) -> None:
    """Rules go first: a change of the passwords is what makes a running broker reload both."""
    write_durably(plant.folder / FOLDER / "rules", acl.rules_file(state).encode())
    write_durably(plant.folder / FOLDER / "passwords", acl.password_file(state).encode())


def is_ready(network: Network) -> bool:
    return is_listening(local_host(network.listen), network.mqtt_port)


def child(plant: Plant, network: Network) -> Child:
    folder = plant.folder.absolute() / FOLDER
    logins = _Logins(folder / "passwords", network)
    return Child(
        "mosquitto",
        [str(find_program("mosquitto", _objection)), "-c", str(folder / "mosquitto.conf")],
        rank=1,
        folder=folder,
        log_file=folder / "mosquitto.log",
        prepare=logins.mark_loaded,
        wants_reload=logins.take_change,
    )


def _objection(program: Path) -> str | None:
    old = re.search(r"version ([01]\.[\d.]+)", version_text(program, "-h"))
    return f"is Mosquitto {old[1]}, which is too old: Slabtrace needs 2.0 or later" if old else None


class _Logins:
    """Notices new passwords. Whoever writes them may be in another container, and cannot signal."""

    def __init__(self, path: Path, network: Network) -> None:
        self._path = path
        self._network = network
        self._loaded = (0, 0)

    def mark_loaded(self) -> None:
        self._loaded = self._stamp()

    def take_change(self) -> bool:
        # Before it listens, SIGHUP would end it.
        changed = self._stamp() != self._loaded and is_ready(self._network)
        if changed:
            self.mark_loaded()
        return changed

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns
