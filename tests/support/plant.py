"""Real plants for tests: the servers alone, or all of `slabtrace up`."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager

from slabtrace.config.plant import Plant
from slabtrace_app.servers.running import ANY_PORTS, pid_file, run_plant
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_app.servers.supervision import processes
from tests.support.waiting import wait_for

SLABTRACE = [sys.executable, "-m", "slabtrace_app"]


@contextmanager
def bare_servers(folder, **network):
    """Mosquitto and Redis on free ports, with no jobs. Gives the `Plant`."""
    plant = Plant(folder)
    with run_plant(plant, ANY_PORTS | network, jobs=()):
        yield plant


def slabtrace(*arguments, status=0):
    """Runs a command to its end, and checks its exit status unless that is None."""
    command = [*SLABTRACE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert "Traceback" not in done.stderr, done.stderr
    assert status in (None, done.returncode), f"exit status {done.returncode}: {done.stderr}"
    return done


def children(plant, part="server"):
    """The live processes of a plant by name: "redis", "mosquitto", "keeper" and each job."""
    running = processes.read_pid_file(pid_file(plant, part))
    entries = running.children if running else {}
    return {name: entry for name, entry in entries.items() if entry.is_alive()}


def kill_child(plant, name, *, wait=True):
    """kill -9, and by default a wait until the supervisor has started another."""
    victim = wait_for(lambda: children(plant).get(name), f"{name} to run")
    victim.send(signal.SIGKILL)
    if wait:
        wait_for(lambda: children(plant).get(name, victim) != victim, f"{name} to restart")


class RunningPlant:
    """`slabtrace up ARGUMENTS` as a process, on free ports. A context manager."""

    def __init__(self, folder, *arguments):
        self.plant = Plant(folder)
        self.process = None
        self._arguments = arguments
        self._log_file = folder.with_name(f"{folder.name}.log")

    def __enter__(self):
        self.start(*self._arguments)
        return self

    def __exit__(self, *_error):
        self.stop()
        print(self.log())  # pytest shows it with a failure

    def start(self, *arguments):
        """Returns once it is ready. After `stop` or `kill` it starts again on the same ports."""
        ports = ["--mqtt-port=0", "--redis-port=0", "--http-port=0"]
        command = [*SLABTRACE, "--plant", self.plant.folder, "--json", "up", *ports, *arguments]
        with self._log_file.open("ab") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=subprocess.PIPE, stderr=log
            )
        try:
            with self.process.stdout as output:
                assert output.readline(), f"`up` failed: {self.log()}"
        except BaseException:
            self.stop()
            raise

    def stop(self, number=signal.SIGTERM):
        """Gives the exit status."""
        self.process.send_signal(number)
        return self.process.wait(120)

    def kill(self, name=None, *, wait=True):
        """kill -9 of one child (see `kill_child`), or with no name of `up` itself."""
        if name:
            kill_child(self.plant, name, wait=wait)
        else:
            self.stop(signal.SIGKILL)

    def children(self):
        return children(self.plant)

    def log(self):
        return self._log_file.read_text()

    @property
    def redis_url(self):
        return self.plant.servers().redis_url

    def run(self, *arguments, status=0):
        return slabtrace("--plant", self.plant.folder, *arguments, status=status)

    def json(self, *arguments, status=0):
        """The objects that a command prints with --json."""
        lines = self.run("--json", *arguments, status=status).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def add_station(self, name, stage=None):
        """Gives a `Station`, with its `broker` login and `settings_file`."""
        return add_station(self.plant, name, stage)
