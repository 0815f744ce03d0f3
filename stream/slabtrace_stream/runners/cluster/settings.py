"""A Kafka URL, as settings for its clients. No message here shows a password."""

import logging
import re
import secrets
import ssl
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

from slabtrace.config.hosts import is_loopback
from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

_FORM = (
    "kafka://HOST:PORT[,HOST:PORT...] or, for TLS, kafkas://[USER:PASSWORD@]HOST:PORT[?ca=FILE], "
    "with signs percent-encoded"
)
_URL = re.compile(
    r"(?:(?P<scheme>kafkas?)://)?(?:(?P<user>[^:@/?]+):(?P<password>[^@/?]+)@)?"
    r"(?P<servers>[^@/?]+)/?(?:\?(?P<query>.*))?"
)
_SERVER = re.compile(r"(?P<host>[A-Za-z0-9_][\w.-]*|\[[0-9A-Fa-f:.]+\])(?::(?P<port>[0-9]{1,5}))?")
_PREFIX = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")
_OPTIONS = ("ca", "cert", "key", "mechanism", "prefix", "partitions", "replicas")
_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kafka:
    """`partitions` and `replicas` are for topics that do not exist yet."""

    servers: tuple[str, ...]
    tls: ssl.SSLContext | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: str = _MECHANISMS[0]
    prefix: str = ""
    partitions: int = 12
    replicas: int = 0

    def __str__(self) -> str:
        return f"Kafka at {','.join(self.servers)}"

    def topic(self, name: str) -> str:
        """For "readings", "frames" or "labelled". A lane's consumer group has the same name."""
        return f"{self.prefix}.{name}"

    def with_prefix(self, redis: Redis) -> Self:
        """Unless the URL names one it is the plant's own, so that plants can share a Kafka."""
        if self.prefix:
            return self
        redis.set(keys.KAFKA_PREFIX, f"slabtrace-{secrets.token_hex(4)}", nx=True)
        return replace(self, prefix=redis.get(keys.KAFKA_PREFIX).decode())

    def client_options(self) -> dict[str, Any]:
        """The arguments that each of aiokafka's clients takes."""
        link = "SSL" if self.tls else "PLAINTEXT"
        return {
            "bootstrap_servers": list(self.servers),
            "client_id": "slabtrace",
            "request_timeout_ms": 15_000,
            "security_protocol": f"SASL_{link}" if self.username else link,
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }


def kafka_of(plant: Plant) -> Kafka:
    url = plant.servers().kafka_url
    if not url:
        raise BadInput("this plant has no Kafka: name one with `slabtrace init --kafka-url URL`")
    kafka = parse_url(url)
    if not kafka.tls and not _on_loopback(kafka):
        _log.warning("The link to %s is not encrypted: use kafkas://", kafka)
    return kafka


def parse_url(url: str) -> Kafka:
    parts = _URL.fullmatch(url.strip())
    if parts is None:
        raise BadInput(f"the Kafka URL must be {_FORM}")
    options = dict(parse_qsl(parts["query"] or "", keep_blank_values=True))
    if not set(options) <= set(_OPTIONS):
        raise BadInput(f"the Kafka URL has an unknown option; there are {', '.join(_OPTIONS)}")
    kafka = Kafka(
        servers=tuple(_server(each) for each in parts["servers"].split(",")),
        tls=_tls(parts["scheme"] == "kafkas", options),
        username=parts["user"] and unquote(parts["user"]),
        password=parts["password"] and unquote(parts["password"]),
        mechanism=options.get("mechanism", Kafka.mechanism).upper(),
        prefix=options.get("prefix", ""),
        partitions=_count(options, "partitions", Kafka.partitions),
        replicas=_count(options, "replicas", Kafka.replicas),
    )
    if kafka.mechanism not in _MECHANISMS:
        raise BadInput(f"the Kafka URL's mechanism must be one of {', '.join(_MECHANISMS)}")
    if "prefix" in options and not _PREFIX.fullmatch(kafka.prefix):
        raise BadInput("the Kafka URL's prefix takes up to 100 letters, digits, '.', '_' or '-'")
    if kafka.mechanism == "PLAIN" and not kafka.tls and not _on_loopback(kafka):
        raise BadInput("the mechanism PLAIN would send Kafka's password unencrypted: use kafkas://")
    return kafka


def _server(text: str) -> str:
    parts = _SERVER.fullmatch(text)
    if parts is None or not 0 < (port := int(parts["port"] or 9092)) < 65536:
        raise BadInput(f"the Kafka URL must be {_FORM}")
    return f"{parts['host']}:{port}"


def _count(options: dict[str, str], name: str, default: int) -> int:
    if name in options and not re.fullmatch(r"[1-9][0-9]{0,2}", options[name]):
        raise BadInput(f"the Kafka URL's {name} must be a number from 1 to 999")
    return int(options.get(name, default))


def _tls(wanted: bool, options: dict[str, str]) -> ssl.SSLContext | None:
    files = {name: options[name] for name in ("ca", "cert", "key") if name in options}
    if not wanted:
        if files:
            raise BadInput("the Kafka URL names a certificate, so it must start with kafkas://")
        return None
    try:
        context = ssl.create_default_context(cafile=files.get("ca"))
        if files.keys() - {"ca"}:
            context.load_cert_chain(files.get("cert", ""), files.get("key"), password="")
    except (OSError, ValueError) as error:
        names = ", ".join(files.values())
        raise BadInput(f"cannot read the Kafka URL's certificates ({names}): {error}") from None
    return context


def _on_loopback(kafka: Kafka) -> bool:
    return all(is_loopback(server.rpartition(":")[0].strip("[]")) for server in kafka.servers)
