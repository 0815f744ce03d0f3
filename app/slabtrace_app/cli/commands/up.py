"""Setting up and running the plant server."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from slabtrace.config.plant import Plant
from slabtrace.errors import BadInput
from slabtrace.mqtt import topics
from slabtrace_app.cli import context

app = typer.Typer()


def _option(help: str, metavar: str | None = None, envvar: str | None = None) -> Any:
    panel = "Network (the plant remembers these)"
    return typer.Option(help=help, metavar=metavar, envvar=envvar, rich_help_panel=panel)


MqttPort = Annotated[int | None, _option("At first 1883; 0 is any free port.", "PORT")]
RedisPort = Annotated[int | None, _option("At first 6379.", "PORT")]
HttpPort = Annotated[int | None, _option("At first 8080.", "PORT")]
Listen = Annotated[
    str | None, _option("For MQTT and the dashboard. Beyond 127.0.0.1, both use TLS.", "IP")
]
Address = Annotated[str | None, _option("How stations and browsers reach this server.", "HOST")]
Tls = Annotated[bool | None, _option("Use TLS on loopback too.")]
MqttUrl = Annotated[
    str | None, _option("An existing broker; '' for the embedded one.", "URL", "SLABTRACE_MQTT_URL")
]
RedisUrl = Annotated[
    str | None, _option("An existing Redis; '' for the embedded one.", "URL", "SLABTRACE_REDIS_URL")
]
KafkaUrl = Annotated[
    str | None, _option("Run on Faust and this Kafka; '' for none.", "URL", "SLABTRACE_KAFKA_URL")
]


class ServerName(StrEnum):
    mosquitto = "mosquitto"
    redis = "redis"


@app.command()
def up(
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model to make live.")
    ] = None,
    mqtt_port: MqttPort = None,
    redis_port: RedisPort = None,
    http_port: HttpPort = None,
    listen: Listen = None,
    address: Address = None,
    tls: Tls = None,
    mqtt_url: MqttUrl = None,
    redis_url: RedisUrl = None,
    kafka_url: KafkaUrl = None,
) -> None:
    """Run the plant server in the foreground, until Ctrl-C."""
    changes = {name: value for name, value in locals().items() if name != "model"}
    with until_stopped():
        from slabtrace_app.servers.running import run_plant
        from slabtrace_app.web.auth import signin

        plant = context.plant()
        with run_plant(plant, changes, model_file=model):
            with context.client() as client:
                problems = client.health().problems
            news = f"takes messages, but is not ready: {'; '.join(problems)}"
            link = None if signin.has_users(plant) else signin.link(plant)
            _announce(plant, news if problems else "is ready", link)
            wait_forever()


@app.command(rich_help_panel="Single processes")
def init(
    mqtt_port: MqttPort = None,
    redis_port: RedisPort = None,
    http_port: HttpPort = None,
    listen: Listen = None,
    address: Address = None,
    tls: Tls = None,
    mqtt_url: MqttUrl = None,
    redis_url: RedisUrl = None,
    redis_listen: Annotated[str | None, _option("Beyond 127.0.0.1, Redis uses TLS.", "IP")] = None,
    mqtt_host: Annotated[str | None, _option("How the jobs reach Mosquitto.", "HOST")] = None,
    redis_host: Annotated[str | None, _option("How the jobs reach Redis.", "HOST")] = None,
    kafka_url: KafkaUrl = None,
) -> None:
    """Set the plant's folder up, and start nothing."""
    changes = dict(locals())
    from slabtrace_app.servers.setup.folder import initialise

    context.start_logging()
    initialise(context.plant(), changes)
    _announce(context.plant(), "is set up")


@app.command(rich_help_panel="Single processes")
def serve(name: ServerName) -> None:
    """Run the plant's Mosquitto or Redis alone, after `init`."""
    with until_stopped():
        from slabtrace_app.servers.running import run_server

        with run_server(context.plant(), name):
            wait_forever()


@app.command()
def logins() -> None:
    """Print the read-only MQTT login with which other systems follow events."""
    from slabtrace_app.servers.setup.logins import role_login
    from slabtrace_app.servers.setup.state import read_state

    state = read_state(context.plant())
    if state.network.mqtt_url:
        raise BadInput("this plant uses a broker of your own, whose logins are yours to make")
    events = role_login(context.plant(), state, "events", inner=False)
    context.emit(
        {"events": events},
        f"{topics.EVENTS} at {events.host}, port {events.port}, "
        f"user {events.username}, password {events.password}",
    )


@contextmanager
def until_stopped() -> Iterator[None]:
    """SIGINT or SIGTERM ends the block quietly. A second one cannot cut the tidying up short."""
    numbers = (signal.SIGINT, signal.SIGTERM)

    def interrupt(*_details: object) -> None:
        for number in numbers:
            signal.signal(number, lambda *_details: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
    context.start_logging()
    with suppress(KeyboardInterrupt):
        yield


def wait_forever() -> None:
    # In short sleeps, since a signal that lands on another thread does not wake this one.
    while True:
        time.sleep(0.2)


def _announce(plant: Plant, news: str, sign_in: str | None = None) -> None:
    from slabtrace_app.servers.setup.folder import addresses

    found = addresses(plant)
    context.emit(
        found | {"signin_url": sign_in},
        f"The plant in {plant.folder} {news}.\n"
        f"  Dashboard  {sign_in or found['http_url']}\n"
        f"  MQTT       {found['mqtt_url']}\n"
        f"  Redis      {found['redis_url']}",
    )
