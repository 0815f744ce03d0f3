import subprocess
import sys

import pytest

from slabtrace.errors import BadMessage
from slabtrace_edge.devices.camera import jpeg
from slabtrace_edge.settings import starter_text
from tests.edge.instruments.emulators import marked
from tests.edge.line import Receiver
from tests.support.plant import SLABTRACE, slabtrace


@pytest.fixture
def send(tmp_path, mosquitto, monkeypatch):
    """The start of a command, in a folder with a photo and a file of two spectra."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "saw.toml").write_text(starter_text("saw", "sawing", mosquitto.login))
    (tmp_path / "a.csv").write_text("name,400,500,600,700\none,10,20,30,40\ntwo,11,21,31,41\n")
    (tmp_path / "a.jpg").write_bytes(jpeg(marked("A")))
    return ["send", "--station", "saw.toml"]


def test_options_reach_the_messages(send, receiver, tmp_path):
    options = ["--variety", "Rosa", "--finish", "Honed", "--wet", "--unlabelled"]
    slabtrace(*send, "a.csv", "a.jpg", "--slab", "B-1/07", *options)
    (label,), (frame,), (one, _) = map(receiver.of_kind, ("label", "frame", "spectrum"))
    assert (label.slab, label.variety, label.stage) == ("B-1/07", "Rosa", "sawing")
    assert (frame.finish, frame.wet, frame.unlabelled) == ("honed", True, True)
    assert (one.finish, one.wet, one.reflectance) == ("honed", True, [0.1, 0.2, 0.3, 0.4])
    assert receiver.statuses == []
    assert list(tmp_path.glob("*/*.outbox*")) == []


def test_one_bad_file_sends_nothing(send, receiver, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(jpeg(marked("A"))[:-500])
    done = slabtrace(*send, "a.csv", "cut.jpg", "--slab", "A", status=2)
    assert "cut.jpg: the image is truncated" in done.stderr
    assert not receiver.copies


def test_rejection_names_the_file_and_the_reason(send, receiver):
    receiver.objection = lambda message: message.kind == "frame" and BadMessage("no", message.id)
    done = slabtrace(*send, "a.csv", "a.jpg", "--slab", "A", status=2)
    assert "rejected a.jpg: no" in done.stderr
    assert done.stdout == "a.csv: stored 2 for A\n"


def test_dead_server_loses_nothing_and_a_second_try_doubles_nothing(send, mosquitto):
    mosquitto.kill()
    for slab in "AB":
        done = slabtrace(*send, "a.csv", "a.jpg", "--slab", slab, "--timeout=0.3", status=1)
        assert "Nothing is lost" in done.stderr
    mosquitto.start()
    with Receiver(mosquitto.login) as receiver:
        assert "earlier send: 3" in slabtrace(*send, "a.csv", "a.jpg", "--slab", "A").stderr
        assert sorted(message.slab for message in receiver.messages.values()) == list("AAABBB")


def test_the_same_files_again_are_the_same_messages(send, receiver, tmp_path):
    command = [*send, "a.csv", "a.jpg", "--slab", "A", "--variety", "Rosa"]
    slabtrace(*command)
    first = dict(receiver.messages)
    assert "a.jpg: stored 1 for A (1 sent before" in slabtrace(*command).stdout
    assert receiver.messages == first
    with (tmp_path / "a.csv").open("a") as file:
        file.write("torn,1\nthree,12,22,32,42\n")
    assert "'torn'" in slabtrace(*send, "a.csv", "--slab", "A", status=2).stderr
    assert len(receiver.messages) == len(first) + 1
    slabtrace(*send, "a.jpg", "--slab", "A", "--again")
    assert len(receiver.of_kind("frame")) == 2


def test_several_at_once(send, receiver):
    running = [subprocess.Popen([*SLABTRACE, *send, "a.csv", "--slab", slab]) for slab in "ABCD"]
    assert [process.wait() for process in running] == [0] * 4
    assert sorted(message.slab for message in receiver.messages.values()) == list("AABBCCDD")


def test_spectra_load_no_numpy(send, receiver):
    command = [sys.executable, "-X", "importtime", *SLABTRACE[1:], *send, "a.csv", "--slab", "A"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "paho" in imports
    assert "numpy" not in imports
