"""Real Apache Kafka for tests and benchmarks: one KRaft node on loopback."""

import hashlib
import shutil
import subprocess
from pathlib import Path

import platformdirs
from filelock import FileLock

from slabtrace_app.servers.network import LOOPBACK, free_port, is_listening
from tests.support.waiting import wait_for

_POM = Path(__file__).with_name("kafka.pom.xml")
_CLUSTER_ID = "c2xhYnRyYWNlLXRlc3RzIQ"
_QUICK_JVM = ["-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]


def missing_tools():
    """Why Kafka cannot run here, or None."""
    missing = [tool for tool in ("java", "mvn") if not shutil.which(tool)]
    return f"Kafka needs {' and '.join(missing)} on PATH" if missing else None


def jars():
    """The folder of Kafka's jars, which Maven fetches once into the user's cache."""
    version = hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]
    folder = platformdirs.user_cache_path("slabtrace") / f"kafka-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
            _run(["mvn", "--batch-mode", "--quiet", "--file", _POM, *goal])
            (folder / ".complete").touch()
    return folder


def java(main, *arguments):
    logging = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    return ["java", *_QUICK_JVM, logging, "-cp", f"{jars()}/*", main, *map(str, arguments)]


def format_storage(settings_file):
    arguments = ["--cluster-id", _CLUSTER_ID, "--config", settings_file, "--ignore-formatted"]
    _run(java("kafka.tools.StorageTool", "format", *arguments))


def _run(command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class KafkaServer:
    """A context manager. Plants can share one, as each has topics of its own at `url`.

    With a `certificate` (a PEM file with its key) it also listens at `secure_port`, with TLS and
    the login `USER` and `PASSWORD`.
    """

    USER, PASSWORD = "plant", "p@ss/word"

    def __init__(self, folder, certificate=None):
        self.folder = Path(folder)
        self.port = free_port()
        self._controller_port = free_port(avoid=[self.port])
        self.secure_port = free_port(avoid=[self.port, self._controller_port])
        self.url = f"kafka://{LOOPBACK}:{self.port}"
        self.process = None
        self._certificate = certificate
        self._settings_file = self.folder / "server.properties"
        self._log_file = self.folder / "kafka.log"

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        lines = [f"{name}={value}\n" for name, value in self._settings().items()]
        self._settings_file.write_text("".join(lines))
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
        return is_listening(LOOPBACK, self.port)

    def _settings(self):
        listeners = f"PLAINTEXT://{LOOPBACK}:{self.port}"
        secure = {}
        if self._certificate:
            listeners += f",SASL_SSL://{LOOPBACK}:{self.secure_port}"
            secure = {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self._certificate,
                "sasl.enabled.mechanisms": "PLAIN",
                "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                    "org.apache.kafka.common.security.plain.PlainLoginModule required "
                    f'user_{self.USER}="{self.PASSWORD}";'
                ),
            }
        return secure | {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{LOOPBACK}:{self._controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://{LOOPBACK}:{self._controller_port}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # After kill -9 it waits for its own earlier registration to lapse.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "log.cleaner.dedupe.buffer.size": 4_000_000,
            "log.index.size.max.bytes": 100_000,
            "num.network.threads": 1,
            "num.io.threads": 4,
        }
