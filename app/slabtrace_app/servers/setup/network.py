"""Where a plant's servers listen, and how they are reached."""

import errno
import ipaddress
import random
import re
import socket
import time
from collections.abc import Collection

from msgspec import Struct

from slabtrace.config.hosts import is_ip, is_loopback
from slabtrace.errors import BadInput, Unavailable

LOOPBACK = "127.0.0.1"

# Below the range of outgoing connections, one of which could take a port during a restart.
_SPARE_PORTS = range(15_000, 32_000)
_HOST_NAME = re.compile(r"[A-Za-z0-9_]([A-Za-z0-9_.-]{0,251}[A-Za-z0-9])?")


class Network(Struct, kw_only=True):
    """`listen` is for MQTT and the dashboard, which stations and browsers reach at `address`.

    `mqtt_host` and `redis_host` are how the plant's own jobs reach those servers, where they run
    as separate services. A URL names an existing server, to use in place of the embedded one.
    """

    mqtt_port: int = 1883
    redis_port: int = 6379
    http_port: int = 8080
    listen: str = LOOPBACK
    redis_listen: str = LOOPBACK
    address: str = ""
    mqtt_host: str = ""
    redis_host: str = ""
    tls: bool = False
    mqtt_url: str = ""
    redis_url: str = ""
    kafka_url: str = ""

    def __post_init__(self) -> None:
        for port in (self.mqtt_port, self.redis_port, self.http_port):
            if not 0 <= port <= 65535:
                raise BadInput(f"{port} is not a port: give 1 to 65535, or 0 for any free one")
        for listen in (self.listen, self.redis_listen):
            if not is_ip(listen):
                raise BadInput(f"cannot listen on {listen!r}: give an IP address, such as 0.0.0.0")
        for host in (self.address, self.mqtt_host, self.redis_host):
            if host and not (is_ip(host) or _HOST_NAME.fullmatch(host)):
                raise BadInput(f"{host!r} is neither a host name nor an IP address")

    @property
    def uses_tls(self) -> bool:
        return self.tls or not is_loopback(self.listen)

    @property
    def redis_uses_tls(self) -> bool:
        return bool(self.tls and self.redis_host) or not is_loopback(self.redis_listen)

    @property
    def public_host(self) -> str:
        everywhere = ipaddress.ip_address(self.listen).is_unspecified
        return self.address or (socket.gethostname() if everywhere else self.listen)

    @property
    def inner_mqtt_host(self) -> str:
        return self.mqtt_host or local_host(self.listen)

    @property
    def inner_redis_host(self) -> str:
        return self.redis_host or local_host(self.redis_listen)

    def listeners(self) -> dict[str, tuple[str, int]]:
        """The address and port of each server that the plant runs itself."""
        return {
            **({} if self.mqtt_url else {"mqtt": (self.listen, self.mqtt_port)}),
            **({} if self.redis_url else {"redis": (self.redis_listen, self.redis_port)}),
            "http": (self.listen, self.http_port),
        }


def local_host(listen: str) -> str:
    """How this machine reaches a server that listens on `listen`."""
    return {"0.0.0.0": LOOPBACK, "::": "::1"}.get(listen, listen)


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_free(host: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return False
        raise BadInput(f"cannot listen on {host_and_port(host, port)}: {error.strerror}") from None
    return True


def free_port(host: str = LOOPBACK, avoid: Collection[int] = ()) -> int:
    for port in random.SystemRandom().sample(_SPARE_PORTS, 200):
        if port not in avoid and is_free(host, port):
            return port
    raise Unavailable(f"found no free port on {host}")


def require_free(server: str, host: str, port: int) -> None:
    """Allows a moment for a server that was just killed to let go."""
    for _ in range(10):
        if is_free(host, port):
            return
        time.sleep(0.1)
    raise Unavailable(
        f"port {port} on {host} is already in use: stop the program that has it, "
        f"or choose another with --{server}-port (0 for any free one)"
    )


def is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=2).close()
    except OSError:
        return False
    return True
