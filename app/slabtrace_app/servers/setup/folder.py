"""Sets a plant folder up: every server's settings follow from the plant's state."""

import logging
from collections.abc import Mapping
from importlib.resources import files
from urllib.parse import urlsplit

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Servers
from slabtrace.errors import BadInput
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.embedded import mosquitto, redis_server
from slabtrace_app.servers.setup import existing
from slabtrace_app.servers.setup.certificates import SERVER_FILE, ensure_certificates
from slabtrace_app.servers.setup.logins import role_login
from slabtrace_app.servers.setup.network import LOOPBACK, Network, free_port, host_and_port, is_free
from slabtrace_app.servers.setup.state import (
    OFFICE,
    State,
    has_state,
    read_state,
    sole_use,
    state_lock,
    write_json,
    write_state,
)

log = logging.getLogger(__name__)

Changes = Mapping[str, int | str | bool | None]

_JOB_ROLES = ("readings", "frames", "relay", OFFICE)


def initialise(plant: Plant, changes: Changes) -> Servers:
    """Sets the folder up and starts nothing, for servers and jobs that run as separate services."""
    make_folder(plant)
    with sole_use(plant, "server"):
        return write_folder(plant, plan_network(plant, changes))


def make_folder(plant: Plant) -> None:
    if plant.folder.exists() and not plant.folder.is_dir():
        raise BadInput(f"{plant.folder} is a file, and cannot be the plant's folder")
    plant.settings()
    plant.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    plant.folder.chmod(0o700)


def plan_network(plant: Plant, changes: Changes) -> Network:
    """The remembered network with `changes`, where None changes nothing. Port 0 is any free one."""
    before = read_state(plant).network if has_state(plant) else None
    fields = msgspec.structs.asdict(before or Network())
    fields |= {name: value for name, value in changes.items() if value is not None}
    listeners = Network(**fields).listeners()
    chosen = [port for _, port in listeners.values() if port]
    if twice := [port for port in chosen if chosen.count(port) > 1]:
        raise BadInput(f"port {twice[0]} is given to two servers: each needs its own")
    for server, (host, port) in listeners.items():
        if port == 0:
            # Stations have the last port in their settings.
            last = getattr(before, f"{server}_port", 0)
            usable = last and last not in chosen and is_free(host, last)
            chosen.append(last if usable else free_port(host, avoid=chosen))
            fields[f"{server}_port"] = chosen[-1]
    network = Network(**fields)
    existing.check_urls(network)
    return network


def write_folder(plant: Plant, network: Network) -> Servers:
    with state_lock(plant):
        state = read_state(plant) if has_state(plant) else State()
        if state.stations and _way_in(state.network) != _way_in(network):
            log.warning("the broker's address or TLS changed: run `station add` for each station")
        state.network = network
        if network.uses_tls or network.redis_uses_tls:
            hosts = (network.public_host, network.inner_mqtt_host, network.inner_redis_host)
            ensure_certificates(plant.folder, ("localhost", LOOPBACK, "::1", *hosts))
        write_state(plant, state)
        if not plant.settings_file.exists():
            write_durably(plant.settings_file, (files(__package__) / "plant.toml").read_bytes())
        if not network.mqtt_url:
            mosquitto.write_settings(plant, state)
        if not network.redis_url:
            redis_server.write_settings(plant, state)
        servers = _servers(plant, state)
        write_json(plant.servers_file, servers)
    return servers


def _way_in(network: Network) -> tuple[str, int, bool]:
    return network.public_host, network.mqtt_port, network.uses_tls


def _servers(plant: Plant, state: State) -> Servers:
    network = state.network
    given = existing.broker_from_url(network.mqtt_url) if network.mqtt_url else None
    secure = network.uses_tls
    dashboard = host_and_port(network.public_host, network.http_port)
    return Servers(
        redis_url=network.redis_url or redis_server.url(plant, state),
        brokers={role: given or role_login(plant, state, role) for role in _JOB_ROLES},
        http_url=f"{'https' if secure else 'http'}://{dashboard}",
        http_listen=network.listen,
        http_certificate=str(plant.folder.absolute() / SERVER_FILE) if secure else None,
        kafka_url=network.kafka_url or None,
    )


def addresses(plant: Plant) -> dict[str, str | None]:
    """The servers' URLs with no credentials, fit for a log."""
    network, servers = read_state(plant).network, plant.servers()
    scheme = "mqtts" if network.uses_tls else "mqtt"
    mqtt_url = f"{scheme}://{host_and_port(network.public_host, network.mqtt_port)}"
    return {
        "http_url": servers.http_url,
        "mqtt_url": _without_login(network.mqtt_url or mqtt_url),
        "redis_url": _without_login(servers.redis_url),
    }


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
