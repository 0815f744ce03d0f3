"""`slabtrace up` as its own process."""

import os
import signal
import socket

import psutil
import pytest

from slabtrace.config.plant import Plant
from slabtrace.config.settings import Broker
from slabtrace.storage.connection import connect
from slabtrace.storage.file_store import FileStore
from slabtrace_app.servers.running import ANY_PORTS, run_plant
from slabtrace_app.servers.setup.logins import is_accepted
from slabtrace_app.servers.setup.state import read_state
from slabtrace_edge.simulator.examples import examples
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from slabtrace_stream.pipeline.model_registry import activate, live_version
from tests.support.plant import children, slabtrace
from tests.support.waiting import wait_for

FREE_PORTS = ("--mqtt-port=0", "--redis-port=0", "--http-port=0")


def test_up_serves_then_stops_on_ctrl_c(running_plant):
    running = running_plant.children()
    [added] = running_plant.json("station", "add", "saw", "--stage", "sawing")
    assert is_accepted(Broker(**{k: added[k] for k in ("host", "port", "username", "password")}))
    assert running_plant.json("station", "list") == [{"name": "saw", "stage": "sawing"}]
    assert is_accepted(Broker(**running_plant.json("logins")[0]["events"]))
    assert "is in use" in running_plant.run("up", status=1).stderr

    assert psutil.Process(running["frames"].pid).nice() == min(os.nice(0) + 10, 19)
    state = read_state(running_plant.plant)
    shown = str([psutil.Process(entry.pid).cmdline() for entry in running.values()])
    for secret in (state.redis_password, *state.roles.values()):
        assert secret not in shown + running_plant.log()

    assert running_plant.stop(signal.SIGINT) == 0
    assert not any(entry.is_alive() for entry in running.values())


def test_up_recovers_from_its_own_kill(running_plant):
    servers = running_plant.plant.servers()
    connect(servers.redis_url).set("slab", "kept")

    orphans = running_plant.children()
    running_plant.kill("keeper", wait=False)
    running_plant.kill()
    running_plant.start()
    assert not any(entry.is_alive() for entry in orphans.values())
    assert running_plant.plant.servers() == servers
    assert connect(servers.redis_url).get("slab") == b"kept"

    orphans = running_plant.children()
    running_plant.kill()
    wait_for(lambda: not any(entry.is_alive() for entry in orphans.values()), "all to stop")


def test_up_names_a_taken_port(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        done = slabtrace("up", "--plant", tmp_path, *FREE_PORTS, f"--redis-port={port}", status=1)
    assert f"port {port}" in done.stderr
    assert "--redis-port" in done.stderr
    assert not children(Plant(tmp_path))


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [("model", ["--model"], "not a Slabtrace model"), ("plant.toml", [], "plant.toml")],
)
def test_up_checks_its_files_before_starting_anything(tmp_path, name, arguments, cause):
    (tmp_path / name).write_text("retention = [")
    arguments = [f"{option}={tmp_path / name}" for option in arguments]
    assert cause in slabtrace("up", "--plant", tmp_path, *FREE_PORTS, *arguments, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_restart_does_not_undo_a_retraining(tmp_path):
    plant = Plant(tmp_path / "plant")
    given, retrained, newer = files = [tmp_path / name for name in "abc"]
    for seed, file in enumerate(files):
        seeds = range(seed, seed + 3)
        taught = examples(
            ["Silver Grey", "Ember Red"], seeds, readings=3, slab_photos=0, piece_photos=0
        )
        modelfile.save(train(list(taught)), file)

    def live_after_start(model_file, then_activate=None):
        with run_plant(plant, ANY_PORTS, model_file=model_file, jobs=()) as servers:
            redis = connect(servers.redis_url)
            version = live_version(redis)
            if then_activate:
                activate(redis, FileStore(plant.store_url()), then_activate.read_bytes())
        return version

    assert live_after_start(given, then_activate=retrained) == modelfile.load(given).version
    assert live_after_start(given) == live_after_start(None) == modelfile.load(retrained).version
    assert live_after_start(newer) == modelfile.load(newer).version
