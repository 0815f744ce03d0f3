"""Settings for a single Kafka node that belongs to one plant, as in docker-compose.yml."""

from pathlib import Path
from urllib.parse import quote

from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.setup.certificates import (
    AUTHORITY_FILE,
    SERVER_FILE,
    ensure_certificates,
)
from slabtrace_app.servers.setup.network import LOOPBACK, Network, host_and_port
from slabtrace_app.servers.setup.state import new_password

SETTINGS_FILE = "server.properties"
USER = "slabtrace"


def set_up(folder: Path, host: str, listen: str, port: int) -> None:
    """Clients reach it at `host` and `port`, with TLS and a password that is made once.

    It also takes the next two ports on loopback, for itself and for Kafka's own tools.
    """
    Network(address=host, listen=listen)
    if not 0 < port < 65534:
        raise BadInput(f"{port} cannot be Kafka's port: give 1 to 65533")
    folder = folder.absolute()
    ensure_certificates(folder, [host])
    if not (folder / "password").exists():
        write_durably(folder / "password", new_password().encode())
    own, controller = f"PLAINTEXT://{LOOPBACK}:{port + 1}", f"{LOOPBACK}:{port + 2}"
    settings = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"SASL_SSL://{host_and_port(listen, port)},{own},CONTROLLER://{controller}",
        "advertised.listeners": f"SASL_SSL://{host_and_port(host, port)},{own}",
        "listener.security.protocol.map": (
            "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / SERVER_FILE,
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            "org.apache.kafka.common.security.plain.PlainLoginModule required "
            f'user_{USER}="{_password(folder)}";'
        ),
        "log.dirs": folder / "data",
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
    }
    lines = [f"{name}={_escaped(str(value))}\n" for name, value in settings.items()]
    write_durably(folder / SETTINGS_FILE, "".join(lines).encode())


def url(folder: Path, host: str, port: int, authority_copy: Path) -> str:
    """Copies the node's certificate authority to where its clients can read it."""
    write_durably(authority_copy, (folder / AUTHORITY_FILE).read_bytes(), 0o644)
    place = f"{USER}:{_password(folder)}@{host_and_port(host, port)}"
    return f"kafkas://{place}?mechanism=PLAIN&ca={quote(str(authority_copy.absolute()))}"


def _password(folder: Path) -> str:
    return (folder / "password").read_text().strip()


def _escaped(text: str) -> str:
    """Java reads a properties file as Latin-1, with backslash escapes for UTF-16 units."""
    units = memoryview(text.encode("utf-16")).cast("H")[1:]
    return "".join(chr(u) if 32 <= u < 127 and chr(u) != "\\" else f"\\u{u:04x}" for u in units)
