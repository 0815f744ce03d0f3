"""A second MQTT broker for the tests: HiveMQ Community Edition on loopback, with no logins."""

import subprocess
from contextlib import contextmanager

from slabtrace.config.settings import Broker
from slabtrace_app.servers.setup.network import LOOPBACK, free_port, is_listening
from tests.support.maven import java_command
from tests.support.waiting import wait_for

_SETTINGS = """<hivemq>
  <listeners><tcp-listener>
    <port>{port}</port><bind-address>{host}</bind-address>
  </tcp-listener></listeners>
  <mqtt><packets><max-packet-size>{max_packet_bytes}</max-packet-size></packets></mqtt>
  <persistence><mode>in-memory</mode></persistence>
  <anonymous-usage-statistics><enabled>false</enabled></anonymous-usage-statistics>
</hivemq>
"""
_MAIN = """import java.nio.file.Path;

public class Main {
    public static void main(String[] arguments) throws Exception {
        com.hivemq.embedded.EmbeddedHiveMQ.builder()
            .withConfigurationFolder(Path.of("."))
            .withDataFolder(Path.of("data"))
            .withExtensionsFolder(Path.of("extensions"))
            .build().start().join();
        System.in.read();
        Runtime.getRuntime().halt(0);
    }
}
"""


@contextmanager
def hivemq(folder, max_packet_bytes=2**28 - 1):
    """Gives its `Broker`. It has HiveMQ's default limits, such as a Receive Maximum of 10."""
    port = free_port()
    (folder / "extensions").mkdir(parents=True)
    settings = _SETTINGS.format(host=LOOPBACK, port=port, max_packet_bytes=max_packet_bytes)
    (folder / "config.xml").write_text(settings)
    (folder / "Main.java").write_text(_MAIN)
    command, log_file = java_command("hivemq", "Main.java"), folder / "hivemq.log"
    with (
        log_file.open("wb") as log,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.PIPE, stdout=log, stderr=log
        ) as java,
    ):

        def listens():
            assert java.poll() is None, log_file.read_text()
            return is_listening(LOOPBACK, port)

        try:
            wait_for(listens, "HiveMQ to listen", timeout_s=240)
            yield Broker(host=LOOPBACK, port=port)
        finally:
            java.kill()
