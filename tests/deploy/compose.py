"""docker-compose.yml as Compose reads it, and its services as plain processes."""

import json
import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from slabtrace_app.servers.setup.network import LOOPBACK, free_port
from tests.support import kafka
from tests.support.plant import SLABTRACE
from tests.support.tools import tool
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]

_JAVA_OF_SCRIPT = {
    "/opt/kafka/bin/kafka-storage.sh": "kafka.tools.StorageTool",
    "/opt/kafka/bin/kafka-server-start.sh": "kafka.Kafka",
}


def services(*profiles, **variables):
    """Compose validates the file as it reads it."""
    options = [f"--profile={profile}" for profile in profiles]
    command = [tool("docker-compose"), f"--env-file={os.devnull}", *options, "config"]
    done = subprocess.run(
        [*command, "--format=json"], cwd=ROOT, env=variables, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class PlainCompose:
    """Runs each service's own command, environment and health check, in the order of `depends_on`.

    Only places change: a volume is a folder, a host is loopback, and a port is a free one.
    """

    def __init__(self, folder):
        self.folder = folder
        self.processes = {}
        self._services = {}
        self._ports = {"9093": (first := kafka.three_free_ports()), "9094": first + 1}
        self._taken = [first, first + 1, first + 2]
        self._ports["6379"] = self._free_port()
        names = ("SLABTRACE_MQTT_PORT", "SLABTRACE_HTTP_PORT", "SLABTRACE_DEMO_PORT")
        self.variables = {name: str(self._free_port()) for name in names}

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.stop(*reversed(self.processes))
        for log in self.folder.glob("*.log"):
            print(log.name, log.read_text())  # pytest shows it with a failure

    def up(self, *profiles):
        """Returns once all are done or healthy. One that the profiles leave out is stopped."""
        wanted = services(*profiles, **self.variables)
        self.stop(*(self.processes.keys() - wanted.keys()))
        self._services = wanted | self._services
        new = [name for name in wanted if name not in self.processes]
        ready = set(self.processes)
        while not ready >= set(new):
            waiting = [name for name in new if name not in ready]
            due = [name for name in waiting if ready >= set(wanted[name].get("depends_on", ()))]
            assert due, "the services wait for each other"
            for name in due:
                self._start(name)
            for name in due:
                wait_for(lambda name=name: self._is_ready(name), name, timeout_s=280)
            ready.update(due)

    def stop(self, *names):
        for name in names:
            process = self.processes.pop(name)
            process.kill() if name == "kafka" else process.terminate()
            process.wait(60)

    def _start(self, name):
        service = self._services[name]
        environment = service.get("environment", {})
        given = {key: self._placed(value, service) for key, value in environment.items() if value}
        if "SLABTRACE_METRICS_PORT" in given:
            given["SLABTRACE_METRICS_PORT"] = str(self._free_port())
        service["env"] = os.environ | given
        entrypoint = ["slabtrace"] if service["image"].startswith("slabtrace") else []
        command = self._command(entrypoint + service["command"], service)
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, env=service["env"], stdout=log, stderr=log
            )

    def _is_ready(self, name):
        service, status = self._services[name], self.processes[name].poll()
        if "healthcheck" not in service:
            assert not status, f"{name} failed"
            return status == 0
        assert status is None, f"{name} ended"
        check = self._command(service["healthcheck"]["test"][1:], service)
        if subprocess.run(check, env=service["env"], capture_output=True).returncode == 0:
            return True
        with suppress(subprocess.TimeoutExpired):
            self.processes[name].wait(1)  # checks in a tight loop would slow its start
        return False

    def _command(self, words, service):
        program, *arguments = (self._placed(word, service) for word in words)
        if program in _JAVA_OF_SCRIPT:
            return kafka.java(_JAVA_OF_SCRIPT[program], *arguments)
        return [*(SLABTRACE if program == "slabtrace" else [program]), *arguments]

    def _placed(self, word, service):
        word = re.sub(r"\b(6379|909[34])$", lambda port: str(self._ports[port[1]]), word)
        word = word.replace("0.0.0.0", LOOPBACK)
        if host := re.fullmatch(r"(--.*host)=(.*)", word):
            assert host[2] in self._services
            return f"{host[1]}={LOOPBACK}"
        for volume in service["volumes"]:
            place = str(self.folder / volume["source"])
            word = re.sub(f"(?<![^=]){volume['target']}(?![^/])", place, word)
        return word

    def _free_port(self):
        self._taken.append(free_port(avoid=self._taken))
        return self._taken[-1]
