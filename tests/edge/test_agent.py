import os
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress
from hashlib import sha256

import pytest

from slabtrace.config.settings import Broker
from slabtrace.errors import BadInput, BadMessage, Unavailable
from slabtrace.limits import MEGABYTE
from slabtrace.messages import Frame, Move, Status, stamp
from slabtrace.mqtt import codec, topics
from slabtrace.records import Record
from slabtrace_edge.agent import Agent
from slabtrace_edge.delivery.outbox import Outbox, OutboxEntry
from tests.edge.line import Receiver, reading
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

STATUS = topics.station_topic("saw", "status")


@pytest.fixture
def agent(mosquitto, tmp_path):
    with Agent("saw", mosquitto.login, tmp_path / "outbox", "sawing") as running:
        yield running


def frame(slab="B-1"):
    return Frame(**stamp(), slab=slab, mm_per_pixel=0.5, unlabelled=True)


def retained(mosquitto):
    """What a late subscriber is told."""
    with Peer(mosquitto.login, STATUS) as peer:
        return codec.decode_status(peer.receive().payload)


def warned(agent, words):
    return any(words in warning for warning in agent.health.warnings())


def test_messages_and_frames_arrive_with_the_stations_stage(receiver, agent):
    photo, image, spectrum = frame("B-1021/07 ñ"), os.urandom(MEGABYTE), reading()
    agent.send_many([(photo, image), spectrum])
    assert agent.drain(60) == []
    photo.stage = spectrum.stage = "sawing"
    assert receiver.messages == {photo.id: photo, spectrum.id: spectrum}
    assert receiver.images[photo.id] == sha256(image).hexdigest()


def test_refusals_are_matched_by_id_or_hash(receiver, agent):
    named, nameless, sound = reading("named"), reading("nameless"), reading("sound")
    errors = {"named": BadMessage("first", named.id), "nameless": BadMessage("second")}
    receiver.objection = lambda message: errors.get(message.slab)
    agent.send_many([named, nameless, sound])
    assert {r.id: r.reason for r in agent.drain(60)} == {named.id: "first", nameless.id: "second"}
    assert list(receiver.messages) == [sound.id]


def test_only_the_servers_ack_for_this_message_empties_the_outbox(receiver, agent):
    receiver.answers = lambda message: False
    agent.send(reading())
    wait_for(lambda: receiver.copies)
    receiver.ack("saw", ["another"])
    receiver.client.publish(topics.ack_topic("saw"), b"{broken")
    with pytest.raises(Unavailable, match="not yet delivered: 1"):
        agent.drain(0.2)
    receiver.answers = lambda message: True
    assert agent.drain(60) == []


def test_what_the_broker_drops_is_sent_again(mosquitto, receiver, agent):
    mosquitto.restart("max_queued_messages 50", "max_inflight_messages 5")
    agent.send_many(reading() for _ in range(300))
    receiver.answers = lambda message: receiver.copies[message.id] > 1 or message.id[0] > "3"
    agent.drain(60)
    assert len(receiver.messages) == 300


def test_subscriptions_come_back_after_a_broker_restart_with_no_state(mosquitto, tmp_path):
    records = []
    with Agent("saw", mosquitto.login, tmp_path / "outbox", on_record=records.append) as agent:
        retained(mosquitto)
        mosquitto.kill()
        agent.send_many([reading(), (frame(), b"image")])
        wait_for(lambda: warned(agent, "cannot reach"))
        mosquitto.start()
        with Receiver(mosquitto.login) as receiver:
            agent.drain(60)
            receiver.client.publish(topics.verdicts_topic("saw"), b'[{"id": "B-1"}]')
            assert wait_for(lambda: records) == [Record(id="B-1")]
        assert not warned(agent, "cannot reach")
        assert retained(mosquitto).online


def test_error_in_a_callback_is_reported_and_leaves_the_agent_working(
    mosquitto, receiver, tmp_path
):
    with Agent("saw", mosquitto.login, tmp_path / "outbox", on_record=lambda _: 1 / 0) as agent:
        wait_for(lambda: receiver.statuses)
        receiver.client.publish(topics.verdicts_topic("saw"), b'[{"id": "B-1"}]')
        wait_for(lambda: "ZeroDivisionError" in str(receiver.statuses[-1].warnings))
        agent.send(reading())
        assert agent.drain(60) == []


def test_two_stations_with_one_name_are_warned_and_both_work(mosquitto, receiver, agent, tmp_path):
    wait_for(lambda: receiver.statuses)
    with Agent("saw", mosquitto.login, tmp_path / "duplicate") as duplicate:
        for each in (agent, duplicate):
            wait_for(lambda each=each: warned(each, "two stations"))
            each.send(reading())
            each.drain(60)
        assert all(status.online for status in receiver.statuses)
    wait_for(lambda: not warned(agent, "two stations") and retained(mosquitto).online)


def test_late_subscriber_sees_the_true_state(mosquitto, tmp_path):
    program = (
        "import pathlib, sys; from slabtrace_edge.agent import Agent, Broker;"
        f"Agent('saw', {mosquitto.login}, pathlib.Path(sys.argv[1])).start(); input()"
    )
    command = [sys.executable, "-c", program, tmp_path / "outbox"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert retained(mosquitto).online
        process.kill()
    wait_for(lambda: not retained(mosquitto).online)
    with Agent("saw", mosquitto.login, tmp_path / "outbox") as agent:
        wait_for(lambda: retained(mosquitto).online)
        with Peer(mosquitto.login) as late_will:
            late_will.publish(STATUS, codec.encode(Status(online=False)), retain=True)
        wait_for(lambda: retained(mosquitto).online)
        agent.send(reading())
        assert not warned(agent, "two stations")
    last = retained(mosquitto)
    assert (last.online, last.backlog) == (False, 1)


class Bottleneck:
    """Passes connections on to the broker, but holds each one once it has carried a megabyte."""

    def __init__(self, broker):
        self.holding, self.released = threading.Event(), threading.Event()
        self._broker, self._listener = broker, socket.create_server(("127.0.0.1", 0))
        self.login = Broker(host="127.0.0.1", port=self._listener.getsockname()[1])
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with self._listener:
            for _ in ("main", "frames"):
                near = self._listener.accept()[0]
                far = socket.create_connection((self._broker.host, self._broker.port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        carried = 0
        with source, suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
                if (carried := carried + len(data)) > MEGABYTE:
                    self.holding.set()
                    self.released.wait(120)


def test_slow_link_holds_up_no_small_message_and_shows_the_backlog(mosquitto, receiver, tmp_path):
    link = Bottleneck(mosquitto.login)
    with Agent("saw", link.login, tmp_path / "outbox") as agent:
        agent.send_many((frame(), bytes(5 * MEGABYTE)) for _ in range(4))
        assert link.holding.wait(60)
        agent.send(reading())
        wait_for(lambda: agent.outbox.count == 4)
        agent.health.set("test", "a new warning prompts a status")
        wait_for(lambda: receiver.statuses[-1].warnings and receiver.statuses[-1].backlog_age_s)
        assert receiver.statuses[-1].backlog == 4
        link.released.set()
        agent.drain(60)
    assert len(receiver.of_kind("frame")) == 4


def test_frame_over_the_brokers_limit_is_kept_and_blocks_nothing(mosquitto, tmp_path):
    mosquitto.restart("max_packet_size 100000")
    with (
        Receiver(mosquitto.login) as receiver,
        Agent("saw", mosquitto.login, tmp_path / "o") as agent,
    ):
        agent.send_many([(frame("large"), bytes(MEGABYTE)), (frame("small"), b"image")])
        wait_for(lambda: agent.outbox.count == 1 and warned(agent, "takes only 100,000"))
        assert [each.slab for each in receiver.of_kind("frame")] == ["small"]


def test_refused_login_is_named(mosquitto, tmp_path):
    mosquitto.restart("allow_anonymous false")
    with Agent("saw", mosquitto.login, tmp_path / "outbox") as agent:
        wait_for(lambda: warned(agent, "refuses this login"))


def test_what_could_never_be_delivered_is_refused_at_once(agent):
    with pytest.raises(BadInput, match="needs its image"):
        agent.send(frame())
    with pytest.raises(BadInput, match="limit"):
        agent.send_many([reading(), (frame(), bytes(65 * MEGABYTE))])
    assert agent.outbox.count == 0


def test_text_on_which_the_broker_hangs_up_is_delivered(receiver, agent):
    photo = Frame(**stamp() | {"id": "1\n\uffff"}, slab="B-1", finish="\ufeffhoned\ufdd0")
    agent.send(photo, b"image")
    assert agent.drain(60) == []
    assert receiver.messages[photo.id].finish == photo.finish


FULL_DISK = """
import resource, sys
from pathlib import Path
from slabtrace_edge.agent import Agent, Broker

resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
with Agent("saw", {login}, Path(sys.argv[1])) as agent:
    agent.drain(60)
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
"""


def test_the_outbox_opens_and_drains_when_nothing_can_be_written(mosquitto, receiver, tmp_path):
    path = tmp_path / "outbox"
    with closing(Outbox(path)) as outbox:
        moves = (Move(**stamp(), slab="B-1", location="yard") for _ in range(1200))
        outbox.put([OutboxEntry(move.id, move.kind, codec.encode(move)) for move in moves])
    program = FULL_DISK.format(login=mosquitto.login)
    done = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(receiver.messages) == 1200
    with closing(Outbox(path)) as outbox:
        assert outbox.count == 0
