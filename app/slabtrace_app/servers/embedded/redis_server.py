"""The plant's own Redis."""

import os
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import quote

import redis

from slabtrace.config.plant import Plant
from slabtrace.storage.atomic_write import write_durably
from slabtrace.storage.connection import connect
from slabtrace_app.servers.programs import find_program, version_text
from slabtrace_app.servers.setup.certificates import AUTHORITY_FILE, SERVER_FILE
from slabtrace_app.servers.setup.network import host_and_port
from slabtrace_app.servers.setup.state import State
from slabtrace_app.servers.supervision.supervisor import Child

FOLDER = "redis"
_BLOCK_BYTES = 65536
_OLDEST_MAJOR = 7
_RDB_HEADER = re.compile(rb"REDIS\d{4}|VALKEY\d{3}")


def settings_text(state: State) -> str:
    network = state.network
    secure = [
        "port 0",
        f"tls-port {network.redis_port}",
        f"tls-cert-file ../{SERVER_FILE}",
        f"tls-key-file ../{SERVER_FILE}",
        "tls-auth-clients no",
    ]
    lines = [
        "# Slabtrace writes this file at each start.",
        f"bind {network.redis_listen}",
        *(secure if network.redis_uses_tls else [f"port {network.redis_port}"]),
        f"requirepass {state.redis_password}",
        "dir ./",
        # A station forgets a message once it is acked, so it must be on disk before the reply.
        "appendonly yes",
        "appendfsync always",
        "aof-load-truncated yes",
        'save ""',
        "maxmemory-policy noeviction",
        # Keeps a record, with its longer fields, in the compact encoding.
        "hash-max-listpack-value 2048",
    ]
    return "\n".join(lines) + "\n"


def write_settings(plant: Plant, state: State) -> None:
    write_durably(plant.folder / FOLDER / "redis.conf", settings_text(state).encode())


def url(plant: Plant, state: State) -> str:
    """It names the user, since redis-cli reads an empty one as a user called ""."""
    network = state.network
    place = host_and_port(network.inner_redis_host, network.redis_port)
    rest = f"default:{state.redis_password}@{place}/0"
    if not network.redis_uses_tls:
        return f"redis://{rest}"
    return f"rediss://{rest}?ssl_ca_certs={quote(str(plant.folder.absolute() / AUTHORITY_FILE))}"


def is_ready(redis_url: str) -> bool:
    try:
        with connect(redis_url) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False


def child(plant: Plant) -> Child:
    folder = plant.folder.absolute() / FOLDER
    return Child(
        "redis",
        [
            str(find_program("redis-server", partial(_objection, folder))),
            str(folder / "redis.conf"),
        ],
        rank=0,
        folder=folder,
        log_file=folder / "redis.log",
        prepare=partial(_trim_unwritten_tails, folder),
    )


def _objection(folder: Path, program: Path) -> str | None:
    """Why this Redis cannot run the plant whose data is in `folder`, if it cannot."""
    found = re.search(r"v=((\d+)[\d.]*)", version_text(program, "--version"))
    name = f"is Redis {found[1]}" if found else "is a Redis"
    if found and int(found[2]) < _OLDEST_MAJOR:
        return f"{name}, which is too old: Slabtrace needs {_OLDEST_MAJOR}.0 or later"
    for header in _snapshot_headers(folder):
        if not _opens(program, header):
            return (
                f"{name}, which is too old for this plant's data: that is undamaged, "
                f"but a newer one wrote it, in the format {header.decode()}"
            )
    return None


def _snapshot_headers(folder: Path) -> set[bytes]:
    """Of the snapshot that starts the log, or of the one that a restore has put there."""
    headers = set()
    for path in (*folder.glob("appendonly.aof"), *folder.glob("appendonlydir/appendonly.aof*")):
        with path.open("rb") as file:
            headers.add(file.read(9))
    return set(filter(_RDB_HEADER.fullmatch, headers))


def _opens(program: Path, header: bytes) -> bool:
    """Redis ends at once on a snapshot that is only a header, and says first if it is too new."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "dump.rdb").write_bytes(header)
        command = [str(program.absolute()), "--port", "0", "--unixsocket", "probe.sock"]
        try:
            done = subprocess.run(command, cwd=scratch, capture_output=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return True  # starting it will tell
    return not re.search(rb"Can't handle RDB format|Wrong signature", done.stdout + done.stderr)


def _trim_unwritten_tails(folder: Path) -> None:
    """A power cut can leave zeros where the last write should be, and Redis refuses those.

    It was never acknowledged, and no whole command ends in a zero. Redis itself drops half a
    command. Damage anywhere else stops it from starting, since to go on would lose records.
    """
    for path in folder.glob("appendonlydir/*.incr.aof"):
        with path.open("r+b") as file:
            size = end = file.seek(0, os.SEEK_END)
            while end:
                start = file.seek(max(0, end - _BLOCK_BYTES))
                end = start + len(file.read(end - start).rstrip(b"\0"))
                if end > start:
                    break
            if end < size:
                file.truncate(end)
