"""The files of a plant folder and of a station, as types."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from slabtrace.config.catalogue import Catalogue, Variety
from slabtrace.errors import BadInput

T = TypeVar("T")
Days = Annotated[float, Meta(gt=0)]


class Section(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A table in a settings file. A misspelt key is an error, never a silent default."""


class Broker(Section, kw_only=True):
    """How one user reaches the MQTT broker. `ca` is a certificate in PEM, and implies TLS."""

    host: str
    port: int
    username: str | None = None
    password: str | None = None
    tls: bool = False
    ca: str | None = None


class Servers(Section, kw_only=True):
    """Where a plant's servers are, with credentials. `slabtrace up` writes it.

    `brokers` has a login for each of the server's own jobs: "readings", "frames" and "relay",
    and "office", the station that `slabtrace send` speaks as.

    The dashboard binds `http_listen` at `http_url`'s port. Where that URL is https, it serves
    the PEM file `http_certificate`, which also holds the key.
    """

    redis_url: str
    brokers: dict[str, Broker]
    http_url: str | None = None
    http_listen: str = "127.0.0.1"
    http_certificate: str | None = None
    kafka_url: str | None = None


class Retention(Section, kw_only=True):
    """No setting here deletes a record, a labelled example or the evidence of unshipped stock."""

    events_days: Days = 30
    labelled_stream_days: Days = 90
    shipped_frames_days: Days = 730


class Learning(Section, kw_only=True):
    automatic: bool = True


class Settings(Section, kw_only=True):
    """plant.toml, which people edit. `store_url` is an fsspec URL; the default is a folder."""

    store_url: str | None = None
    varieties: list[Variety] = []
    retention: Retention = field(default_factory=Retention)
    learning: Learning = field(default_factory=Learning)

    def __post_init__(self) -> None:
        Catalogue(self.varieties)


def read_toml(path: Path, type_: type[T]) -> T:
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=type_)
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise BadInput(f"{path}: {error}") from None
