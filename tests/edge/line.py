"""The far end of a station's line: a real Mosquitto, and a subscriber whose acks a test steers."""

import subprocess
import threading
from collections import Counter
from hashlib import sha256

import msgspec

from slabtrace.config.settings import Broker
from slabtrace.errors import BadMessage
from slabtrace.messages import Ack, Refusal, Spectrum, stamp
from slabtrace.mqtt import codec, topics
from slabtrace.mqtt.client import mqtt_client
from slabtrace_app.servers.programs import find_program
from slabtrace_app.servers.setup.network import free_port, is_listening
from tests.support.waiting import wait_for

GRID = [400.0 + 10 * band for band in range(31)]


def reading(slab="B-1"):
    return Spectrum(**stamp(), slab=slab, wavelengths_nm=GRID, reflectance=[0.3125] * 31)


class Mosquitto:
    """With Mosquitto's own defaults, and no saved state."""

    def __init__(self, folder):
        self.login = Broker(host="127.0.0.1", port=free_port())
        self._file = folder / "mosquitto.conf"

    def start(self, *settings):
        lines = [f"listener {self.login.port} 127.0.0.1", "allow_anonymous true", *settings]
        self._file.write_text("\n".join([*lines, "set_tcp_nodelay true", "log_dest none", ""]))
        self._process = subprocess.Popen([find_program("mosquitto"), "-c", self._file])
        wait_for(lambda: is_listening(self.login.host, self.login.port))

    def kill(self):
        self._process.kill()
        self._process.wait()

    def restart(self, *settings):
        self.kill()
        self.start(*settings)


class Receiver:
    """Acks each message that `answers` allows, and refuses those that `objection` faults."""

    def __init__(self, login):
        self.messages, self.images, self.statuses = {}, {}, []
        self.copies = Counter()
        self.answers = lambda message: True
        self.objection = lambda message: None
        self.subscribed = threading.Event()
        self.client = mqtt_client(login)
        self.client.reconnect_delay_set(0.1, 0.2)
        everything = topics.station_topic("+", "+")
        self.client.on_connect = lambda client, *_: client.subscribe(everything, 1)
        self.client.on_subscribe = lambda *_: self.subscribed.set()
        self.client.on_message = self._receive
        self._login = login

    def __enter__(self):
        self.client.connect(self._login.host, self._login.port)
        self.client.loop_start()
        assert self.subscribed.wait(60)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def of_kind(self, kind):
        return [message for message in list(self.messages.values()) if message.kind == kind]

    def ack(self, station, stored=(), rejected=()):
        ack = Ack(list(stored), list(rejected))
        self.client.publish(topics.ack_topic(station), msgspec.json.encode(ack))

    def _receive(self, _client, _data, packet):
        station, kind = topics.split_topic(packet.topic)
        if kind == "status":
            self.statuses.append(codec.decode_status(packet.payload))
        elif kind != "ack":
            digest = sha256(packet.payload).hexdigest()
            try:
                self._store(station, kind, packet, digest)
            except BadMessage as error:
                self.ack(station, rejected=[Refusal(error.id, digest, str(error))])

    def _store(self, station, kind, packet, digest):
        properties = dict(getattr(packet.properties, "UserProperty", []))
        message = codec.decode(kind, packet.payload, properties)
        self.copies[message.id] += 1
        if error := self.objection(message):
            raise error
        if self.answers(message):
            self.images[message.id] = digest
            self.messages[message.id] = message
            self.ack(station, [message.id])
