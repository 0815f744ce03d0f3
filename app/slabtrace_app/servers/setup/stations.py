"""Adding and revoking stations, on a plant that is running or stopped."""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Broker, read_toml
from slabtrace.errors import BadInput, NotFound, Unavailable
from slabtrace.messages import Status, check_text
from slabtrace.mqtt import topics
from slabtrace.names import normalise_name
from slabtrace.storage.atomic_write import write_durably
from slabtrace_app.servers.embedded import mosquitto
from slabtrace_app.servers.setup.logins import (
    ANSWER_WITHIN_S,
    is_accepted,
    logged_in,
    login,
    role_login,
)
from slabtrace_app.servers.setup.network import is_listening
from slabtrace_app.servers.setup.state import (
    OFFICE,
    State,
    new_password,
    read_state,
    state_lock,
    write_json,
    write_state,
)
from slabtrace_edge.settings import StationSettings, starter_text

FOLDER = "stations"


class StationLogin(msgspec.Struct, kw_only=True):
    name: str
    stage: str
    broker: Broker
    settings_file: Path
    is_new: bool


def add_station(plant: Plant, name: str, stage: str | None = None) -> StationLogin:
    """Returns once a running broker accepts it. A station that exists keeps its password."""
    topics.check_station_name(name)
    if name.lower() == OFFICE:
        raise BadInput(f"{OFFICE!r} is the plant's built-in station: choose another name")
    if stage is not None:
        stage = check_text("stage", normalise_name(stage))
    own_broker_state(plant)
    with state_lock(plant):
        state = read_state(plant)
        for other in state.stations:
            if other != name and other.lower() == name.lower():
                raise BadInput(f"{name!r} differs from the station {other!r} only in letter case")
        is_new = name not in state.stations
        password = state.stations.setdefault(name, new_password())
        stages = plant.stages()
        stages[name] = stage or stages.get(name, name)
        write_json(plant.stages_file, stages)
        write_state(plant, state)
        mosquitto.write_logins(plant, state)
        station = StationLogin(
            name=name,
            stage=stages[name],
            broker=login(plant, state.network, name, password, inner=False),
            settings_file=plant.folder / FOLDER / f"{name}.toml",
            is_new=is_new,
        )
        _write_starter(station)
    _await_reload(login(plant, state.network, name, password, inner=True), accepted=True)
    return station


def revoke_station(plant: Plant, name: str) -> None:
    """Returns once a running broker has cut it off. What it has sent stays in the records."""
    own_broker_state(plant)
    with state_lock(plant):
        state = read_state(plant)
        if name not in state.stations:
            raise NotFound(f"this plant has no station {name!r}: see `slabtrace station list`")
        password = state.stations.pop(name)
        mosquitto.write_logins(plant, state)
        write_state(plant, state)
    if _await_reload(login(plant, state.network, name, password, inner=True), accepted=False):
        _mark_offline(role_login(plant, state, "admin"), name)


def list_stations(plant: Plant) -> dict[str, str]:
    """The stage of each station that may log in."""
    stages = plant.stages()
    return {name: stages.get(name, name) for name in sorted(read_state(plant).stations)}


def own_broker_state(plant: Plant) -> State:
    state = read_state(plant)
    if state.network.mqtt_url:
        raise BadInput("this plant uses an existing MQTT broker: manage its logins there")
    return state


def _await_reload(broker: Broker, *, accepted: bool) -> bool:
    """False if the broker is not running. It then reads the new logins when it starts."""
    deadline = time.monotonic() + ANSWER_WITHIN_S
    problem = "it has not reloaded its passwords"
    while is_listening(broker.host, broker.port):
        try:
            if is_accepted(broker) == accepted:
                return True
        except Unavailable as error:
            problem = str(error)
        if time.monotonic() > deadline:
            raise Unavailable(f"the change is saved, but not yet in force on the broker: {problem}")
        time.sleep(0.05)
    return False


def _mark_offline(admin: Broker, name: str) -> None:
    """The broker sends no last will for a client that it cuts off itself."""
    status = msgspec.json.encode(Status(online=False, warnings=["revoked"]))
    with logged_in(admin) as client:
        sent = client.publish(topics.station_topic(name, "status"), status, qos=1, retain=True)
        deadline = time.monotonic() + ANSWER_WITHIN_S
        while not sent.is_published() and time.monotonic() < deadline:
            client.loop(0.1)


def _write_starter(station: StationLogin) -> None:
    """People add their devices to this file, so one that is out of date is kept beside the new."""
    path = station.settings_file
    if path.exists():
        with suppress(BadInput):
            saved = read_toml(path, StationSettings)
            if (saved.stage, saved.broker) == (station.stage, station.broker):
                return
        path.rename(path.with_suffix(f".{datetime.now():%Y%m%d-%H%M%S-%f}.old"))
    write_durably(path, starter_text(station.name, station.stage, station.broker).encode())
