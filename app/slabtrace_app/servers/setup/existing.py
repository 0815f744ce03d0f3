"""Servers that the plant already has, named by URL. No message here shows a password."""

import logging
import re
import ssl
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import redis

from slabtrace.config.hosts import is_loopback
from slabtrace.config.settings import Broker
from slabtrace.errors import BadInput, Unavailable
from slabtrace.storage.connection import Redis, connect
from slabtrace_app.servers.setup.logins import logged_in
from slabtrace_app.servers.setup.network import Network
from slabtrace_stream.runners.cluster.settings import parse_url

log = logging.getLogger(__name__)

_MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_OLDEST_REDIS = (6, 2)


def broker_from_url(url: str) -> Broker:
    """Reads `mqtt[s]://user:password@host:port[?ca=FILE]`."""
    form = "mqtt://USER:PASSWORD@HOST:PORT or mqtts://...[?ca=FILE], with signs percent-encoded"
    try:
        parts = urlsplit(url)
        port = parts.port or _MQTT_PORTS.get(parts.scheme, 0)
    except ValueError:
        raise BadInput(f"the MQTT URL must be {form}") from None
    query = parse_qs(parts.query)
    if parts.scheme not in _MQTT_PORTS or not parts.hostname or set(query) - {"ca"}:
        raise BadInput(f"the MQTT URL must be {form}")
    return Broker(
        host=parts.hostname,
        port=port,
        username=parts.username and unquote(parts.username),
        password=parts.password and unquote(parts.password),
        tls=parts.scheme == "mqtts",
        ca=_read_authority(Path(query["ca"][0])) if query else None,
    )


def _read_authority(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
        ssl.create_default_context(cadata=text)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"the MQTT URL's ca, {path}, is no certificate in PEM: {error}") from None
    return text


def check_urls(network: Network) -> None:
    if network.kafka_url:
        parse_url(network.kafka_url)
    if network.mqtt_url:
        broker_from_url(network.mqtt_url)
    if network.redis_url:
        try:
            connect(network.redis_url).connection_pool.make_connection()
        except (ValueError, TypeError, redis.RedisError):
            raise BadInput(
                "the Redis URL must be redis://USER:PASSWORD@HOST:PORT/DB or "
                "rediss://...[?ssl_ca_certs=FILE], with signs percent-encoded"
            ) from None


def check_servers(network: Network) -> None:
    """Fails unless each existing server answers, accepts the login and keeps what it is given."""
    for url in (network.mqtt_url, network.redis_url):
        parts = urlsplit(url)
        if parts.scheme in ("mqtt", "redis") and not is_loopback(parts.hostname or "localhost"):
            log.warning("the link to %s is not encrypted: use %ss://", parts.hostname, parts.scheme)
    if network.mqtt_url:
        with logged_in(broker_from_url(network.mqtt_url)):
            pass
    if network.kafka_url:
        from slabtrace_stream.runners.cluster.topics import require_answer  # loads aiokafka

        require_answer(parse_url(network.kafka_url))
    if network.redis_url:
        try:
            with connect(network.redis_url) as client:
                _check_durability(client)
        except redis.RedisError as error:
            raise Unavailable(f"cannot use the given Redis: {error}") from None


def _check_durability(client: Redis) -> None:
    info = client.info()
    version = str(info.get("redis_version"))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_REDIS:
        raise BadInput(f"the given Redis, {version}, is too old: Slabtrace needs 6.2 or later")
    if not info.get("aof_enabled"):
        raise BadInput("the given Redis would lose records in a crash: set `appendonly yes`")
    if str(info.get("maxmemory_policy")).startswith("allkeys"):
        raise BadInput(
            "the given Redis would delete records when full: set `maxmemory-policy noeviction`"
        )
    try:
        fsync = client.config_get("appendfsync").get("appendfsync")
    except redis.ResponseError:  # hosted servers hide their settings
        fsync = None
    if fsync != "always":
        log.warning(
            "the given Redis can lose its last acknowledged messages in a power cut, "
            "unless it has `appendfsync always` (it reports %s)",
            fsync or "nothing",
        )
