"""Real Apache Kafka for tests and benchmarks: one KRaft node on loopback."""

import subprocess
from pathlib import Path

from slabtrace_app.servers.setup import kafka_node
from slabtrace_app.servers.setup.network import LOOPBACK, free_port, is_free, is_listening
from tests.support.maven import java_command, run
from tests.support.waiting import wait_for

_CLUSTER_ID = "c2xhYnRyYWNlLXRlc3RzIQ"
# After kill -9 it waits for its own earlier registration to lapse, by default for 9 s.
_LIGHT_AND_QUICK = """
broker.session.timeout.ms=3000
broker.heartbeat.interval.ms=500
log.cleaner.dedupe.buffer.size=4000000
log.index.size.max.bytes=100000
num.network.threads=1
num.io.threads=4
"""


def java(main, *arguments):
    return java_command("kafka", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", main, *arguments)


def format_storage(settings_file):
    arguments = ["--cluster-id", _CLUSTER_ID, "--config", settings_file, "--ignore-formatted"]
    run(java("kafka.tools.StorageTool", "format", *arguments))


def three_free_ports():
    """The first of three in a row."""
    while True:
        port = free_port()
        if is_free(LOOPBACK, port + 1) and is_free(LOOPBACK, port + 2):
            return port


class KafkaServer:
    """A context manager. Plants can share one, as each has topics of its own.

    `url` is plain, and `secure_url` has TLS and a password.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        self.port = three_free_ports()
        self.url = f"kafka://{LOOPBACK}:{self.port + 1}"
        self.process = None
        self._settings_file = self.folder / kafka_node.SETTINGS_FILE
        self._log_file = self.folder / "kafka.log"

    def __enter__(self):
        kafka_node.set_up(self.folder, LOOPBACK, LOOPBACK, self.port)
        self.secure_url = kafka_node.url(self.folder, LOOPBACK, self.port, self.folder / "ca.crt")
        with self._settings_file.open("a") as file:
            file.write(_LIGHT_AND_QUICK)
        format_storage(self._settings_file)
        self.start()
        return self

    def __exit__(self, *_error):
        self.kill()

    def start(self):
        """Returns once it listens. After `kill` it starts again, with its data and ports."""
        with self._log_file.open("ab") as log:
            command = java("kafka.Kafka", self._settings_file)
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        try:
            wait_for(self._listens, "Kafka to listen", timeout_s=240)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        """kill -9."""
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None, self._log_file.read_text()
        return is_listening(LOOPBACK, self.port + 1)
